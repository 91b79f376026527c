#include "passes/quantize_weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "analysis/facts.h"
#include "base/checked.h"
#include "base/text.h"
#include "ir/fingerprint.h"
#include "ops/calls.h"
#include "ops/core/check.h"
#include "ops/nn/experts.h"
#include "ops/ops.h"
#include "ops/quantized/grouped.h"
#include "passes/weight_uses.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using Storages = std::set<const Storage*>;

bool is_lookup(const Node* layer) { return layer->op->name != "aten::linear"; }

/// A pattern may name any run of the dotted parts of a path.
bool names_part_of(const std::string& pattern, std::string_view path) {
  return matches_wildcards("*." + pattern + ".*", fmt::format(".{}.", path));
}

/// Whether float16 would lose the digits of its largest element, or of a scale for that. For most
/// weights, the first rows tell.
bool is_tiny(const Constant& weight) {
  const std::optional<Constant> rows =
      weight.sliced(0, 0, std::min<int64_t>(weight.sizes[0], 4), 1);
  float largest = 0;
  const auto look_at = [&](Bytes chunk) {
    for (size_t at = 0; at + sizeof largest <= chunk.size(); at += sizeof largest) {
      float each = 0;
      std::memcpy(&each, chunk.data() + at, sizeof each);
      largest = std::fmax(largest, std::fabs(each));
    }
  };
  constexpr float kTiny = 0x1p-9F;
  if (rows) rows->cast_to(DType::Float32).stream_unchecked(look_at);
  if (largest < kTiny) weight.cast_to(DType::Float32).stream_unchecked(look_at);
  return largest < kTiny && largest > 0;
}

/// An input that the norm before it makes large multiplies the error of its weights.
std::vector<float> importance_by(const Constant* gain) {
  if (gain == nullptr) return {};
  const std::vector<Element> gains = gain->elements();
  double mean = 0;
  for (const Element each : gains)
    mean += each.real * each.real / static_cast<double>(gains.size());
  if (!std::isnormal(mean)) return {};
  constexpr double kLeast = 0.01;
  std::vector<float> importance;
  importance.reserve(gains.size());
  for (const Element each : gains)
    importance.push_back(static_cast<float>(each.real * each.real / mean + kLeast));
  return importance;
}

}  // namespace

class WeightQuantizer::Walk {
 public:
  Walk(WeightQuantizer& self, const Program& program, const Storages& learned)
      : self_(self), graph_(program.graph), nans_(graph_.value_count()) {
    for (const ValueId input : graph_.main().inputs)
      nans_[input.index] = is_floating(graph_.dtype_of(input)) ? Nan::Given : Nan::None;
    for (const auto& [index, uses] : weight_uses(graph_)) {
      if (!is_table(ValueId(index), uses, learned)) plan(ValueId(index), uses);
    }
  }

  std::optional<Tensors> replace(const Node& node, const Args& args) {
    if (node.op->name == kSplitRows) split_operands_.emplace(&node, tensor_of(args[0]));
    const auto planned = plans_.find(&node);
    const bool may_round = self_.options_.type != WeightType::Float16;
    if (may_round && node.op->name == kGroupedLinear &&
        node.args.back() == Arg(static_cast<int>(Rounding::None)))
      return layer(node, args, GroupedWeight::from(calls::Layer(args).weight));
    if (planned == plans_.end()) return pass_nan_on(node, args);

    const Plan& plan = planned->second;
    const size_t position = node.op->name == "aten::linear" ? 1 : 0;
    const Tensor original = tensor_of(args[position]);
    const Tensor codes = constant_like(original, plan.codes);
    const Type& type = graph_.type_of(node.results[0]);
    if (!plan.scales) {
      pass_nan_on(node, args);
      Args narrowed = args;
      narrowed[position] = codes;
      return primitive_many(node.op->name, narrowed, {type});
    }
    const GroupedWeight weight{codes,
                               constant_like(original, plan.scales),
                               {},
                               plan.format.bits,
                               plan.format.group,
                               original.size(1).constant_term(),
                               plan.is_tied};
    if (position == 1) return layer(node, args, weight);
    return Tensors{
        cast(grouped_rows(weight, tensor_of(calls::IndexSelect{args}.index)), type.dtype)};
  }

  /// One check serves the sum of all that has the same shape.
  void check_operands() {
    for (const Tensor total : std::exchange(totals_, {}))
      check(!has_nan(total), "the operands of quantised layers have no NaN");
  }

 private:
  /// Which NaN can get to a value unchecked: an input's, or also one that the model computes.
  enum class Nan : uint8_t { None, Given, Computed };

  struct Plan {
    Constant codes;
    std::optional<Constant> scales = {};
    GroupFormat format = {};
    bool is_tied = false;
  };

  std::string name_of(ValueId weight, const WeightUses& uses) const {
    const Origin* origin = uses.layers[0]->origin;
    const std::string_view module = origin != nullptr ? origin->module_path() : "";
    return std::string(module.empty() ? graph_[weight].name : module);
  }

  /// What is looked up and not learned, such as rotary angles, or holds ids, must stay exact.
  bool is_table(ValueId weight, const WeightUses& uses, const Storages& learned) const {
    const auto decides = [&](const Node* layer) {
      return graph_[layer->results[0]].demand.reaches_jump;
    };
    return std::ranges::all_of(uses.layers, is_lookup) &&
           (!learned.contains(graph_.constant_of(weight)->storage.get()) ||
            std::ranges::any_of(uses.layers, decides));
  }

  bool is_kept(ValueId weight, const WeightUses& uses) const {
    bool is_named = false;
    for (const std::string& pattern : self_.options_.keep) {
      const auto is_in_module = [&](const Node* layer) {
        return layer->origin != nullptr &&
               names_part_of(pattern, std::string(layer->origin->module_path()) + ".weight");
      };
      if (!names_part_of(pattern, graph_[weight].name) &&
          std::ranges::none_of(uses.layers, is_in_module))
        continue;
      self_.used_patterns_.insert(pattern);
      is_named = true;
    }
    return is_named;
  }

  GroupFormat format_for(const Constant& weight, const WeightUses& uses) const {
    const QuantizeOptions& options = self_.options_;
    const bool needs_bytes =
        options.type == WeightType::Int8 || uses.gives_shared_values ||
        (uses.is_tied && options.ties_need_int8) ||
        (options.embeddings_need_int8 && std::ranges::any_of(uses.layers, is_lookup)) ||
        (options.has_float16_scales && is_tiny(weight));
    const bool is_by_row = needs_bytes && options.has_one_int8_scale_per_row;
    return {
        needs_bytes ? 8 : 4,
        is_by_row ? static_cast<int64_t>(align_up(weight.sizes[1], kGroupLanes)) : options.group,
        options.has_signed_scales, options.has_float16_scales && !is_by_row};
  }

  void plan(ValueId id, const WeightUses& uses) {
    if (is_kept(id, uses)) return;
    const Constant& weight = *graph_.constant_of(id);
    const std::pair key(name_of(id, uses), fingerprint(weight, 0));
    const auto known = self_.records_.find(key);
    Record record{
        known != self_.records_.end() ? known->second.tally : std::make_shared<Tally>(key.first),
        16, static_cast<uint64_t>(weight.numel()) * info(weight.stored_dtype()).bytes};
    Plan plan;
    if (self_.options_.type == WeightType::Float16) {
      if (weight.dtype != DType::Float32 || is_tiny(weight)) return;
      const Constant halves = as_float16(weight, record.tally);
      record.bytes_after = halves.byte_size();
      plan.codes = halves.cast_to(DType::Float32);
    } else {
      const GroupFormat format = format_for(weight, uses);
      const GroupedCodes made =
          quantized_in_groups(weight, format, importance_by(uses.input_gain), record.tally);
      record.bits = format.bits;
      record.bytes_after = made.codes.byte_size() + made.scales.byte_size();
      if (record.bytes_after >= record.bytes_before) return;
      plan = {made.codes, made.scales, format, uses.is_tied};
    }
    self_.records_.insert_or_assign(key, record);
    for (const Node* layer : uses.layers) plans_.emplace(layer, plan);
  }

  std::optional<Tensors> pass_nan_on(const Node& node, const Args& args) {
    const auto has_block = [](const Arg& arg) { return bool(arg.block()); };
    Nan reached = may_create_nan(*node.op, args)              ? Nan::Computed
                  : std::ranges::any_of(node.args, has_block) ? Nan::Given
                                                              : Nan::None;
    for_each_value(node.args, [&](ValueId id) { reached = std::max(reached, nans_[id.index]); });
    for (const ValueId result : node.results)
      nans_[result.index] = is_floating(graph_.dtype_of(result)) ? reached : Nan::None;
    return std::nullopt;
  }

  /// The kernel's rounding makes a number of a NaN. Its operand is searched, not the inputs that
  /// lead to it, which may be a whole cache.
  Tensors layer(const Node& node, const Args& args, const GroupedWeight& weight) {
    const Tensor x = tensor_of(args[0]);
    const Node* maker = graph_.producer_of(node.args[0].value());
    // One search serves the rows of all experts.
    const bool is_part = maker != nullptr && maker->op->name == kSplitRows;
    const ValueId operand = (is_part ? *maker : node).args[0].value();
    if (main_nodes_.empty()) {
      for (const NodeId id : graph_.main().nodes) main_nodes_.insert(&graph_[id]);
    }
    const Arg& given_bias = calls::Layer(args).bias;
    const MaybeTensor bias = given_bias.is_none() ? MaybeTensor() : tensor_of(given_bias);
    const Tensor y = cast(grouped_linear(x, weight, bias, Rounding::Allowed), x.dtype());
    if (nans_[operand.index] == Nan::Computed && has_checks()) {
      // It may be the model's answer to an ordinary call, so it goes on in its row.
      nans_[node.results[0].index] = Nan::Computed;
      return {y + mean(x, {-1}, true) * -0.0};
    }
    if (!main_nodes_.contains(&node)) {
      check(!has_nan(x), "the operand of a quantised layer has no NaN");
    } else if (nans_[operand.index] == Nan::Given) {
      nans_[operand.index] = Nan::None;
      const Tensor wide = cast(is_part ? split_operands_.at(maker) : x, DType::Float32);
      const auto alike = std::ranges::find(totals_, wide.type(), &Tensor::type);
      alike != totals_.end() ? void(*alike = *alike + wide) : totals_.push_back(wide);
    }
    return {y};
  }

  WeightQuantizer& self_;
  const Graph& graph_;
  std::unordered_map<const Node*, Plan> plans_;
  std::set<const Node*> main_nodes_;
  std::unordered_map<const Node*, Tensor> split_operands_;
  /// By the index of a value.
  std::vector<Nan> nans_;
  Tensors totals_;
};

Lowered WeightQuantizer::quantize(const Program& source, const Program& program,
                                  const Target& canonical) {
  Storages learned;
  for (const Input& input : source.inputs) {
    if (const Constant* weight = source.graph.constant_of(input.value.value());
        weight != nullptr && input.role == Input::Role::Parameter) {
      learned.insert(weight->storage.get());
    }
  }
  Walk walk(*this, program, learned);
  return rewrite(
      program, canonical,
      {.node = [&](const Node& node, const Args& args) { return walk.replace(node, args); },
       .after = [&] { walk.check_operands(); }});
}

void WeightQuantizer::require_patterns_used() const {
  for (const std::string& pattern : options_.keep) {
    if (used_patterns_.contains(pattern)) continue;
    throw Error(fmt::format("--keep {} names no linear layer and no embedding", printable(pattern)),
                "give a part of a module's path, such as lm_head or 'layers.*.mlp'");
  }
}

QuantizedWeights WeightQuantizer::report() const {
  QuantizedWeights report;
  for (const auto& [key, record] : records_) {
    report.bytes_before += record.bytes_before;
    report.bytes_after += record.bytes_after;
    report.losses.push_back({key.first, record.bits, record.tally->relative_error()});
  }
  std::ranges::stable_sort(report.losses, std::greater(), &WeightLoss::error);
  return report;
}

}  // namespace pt2c
