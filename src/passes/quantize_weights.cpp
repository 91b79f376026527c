#include "passes/quantize_weights.h"

#include <algorithm>
#include <unordered_map>

#include "ir/fingerprint.h"
#include "ops/calls.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/grouped.h"
#include "passes/rounded_operands.h"

namespace pt2c {
namespace {

MaybeTensor bias_of(const Args& layer) {
  const Arg& given = calls::Layer(layer).bias;
  return given.is_none() ? MaybeTensor() : tensor_of(given);
}

/// The weight of a convolution, from codes with one scale for each row.
Tensor dequantized_filter(const GroupedWeight& weight, Tensor original) {
  std::optional<Constant> codes =
      constant_of(weight.codes).with_sign_flipped().sliced(1, 0, weight.columns, 1);
  if (codes) codes = codes->reshaped(constant_of(original).sizes);
  const Constant scales = constant_of(weight.scales).cast_to(DType::Float32);
  const Tensor steps = Builder::current().constant(
      Constant::from_bytes(DType::Float32, {weight.rows()}, scales.bytes()));
  return cast(call(kDequantizeChannels,
                   {constant_like(original, codes), steps, {}, 0, INT8_MIN, INT8_MAX, DType::Int8}),
              original.dtype());
}

class LayerRewriter {
 public:
  LayerRewriter(const Graph& graph, const QuantizeOptions& options)
      : graph_(graph), options_(options), operands_(graph) {}

  /// With no scales, `codes` are the weight itself in float16.
  void plan(const PlannedWeight& weight, Constant codes, std::optional<Constant> scales) {
    for (const Node* layer : weight.uses.layers)
      plans_.emplace(layer, Plan{&weight, codes, scales});
  }

  std::optional<Tensors> replace(const Node& node, Args args) {
    if (options_.type != WeightType::Float16 && node.op->name == kGroupedLinear &&
        node.args.back() == Arg(static_cast<int>(Rounding::None)))
      return Tensors{linear(node, args, GroupedWeight::from(calls::Layer(args).weight))};
    const auto planned = plans_.find(&node);
    if (planned == plans_.end() || !planned->second.scales) operands_.pass_on(node, args);
    if (planned == plans_.end()) return std::nullopt;

    const auto& [source, codes, scales] = planned->second;
    const bool is_lookup = node.op->name == "aten::index_select";
    Arg& given = is_lookup ? args[0] : calls::Layer(args).weight;
    const Tensor original = tensor_of(given);
    const Type& type = graph_.type_of(node.results[0]);
    if (!scales) {
      given = constant_like(original, codes.reshaped(constant_of(original).sizes));
      return primitive_many(node.op->name, args, {type});
    }
    const GroupedWeight weight{constant_like(original, codes),
                               constant_like(original, scales),
                               {},
                               source->choice().bits,
                               source->choice().format.group,
                               source->matrix.sizes[1],
                               source->uses.is_tied};
    if (is_lookup)
      return Tensors{
          cast(grouped_rows(weight, tensor_of(calls::IndexSelect{args}.index)), type.dtype)};
    return Tensors{node.op->name == "aten::linear" ? linear(node, args, weight)
                                                   : convolution(node, args, weight)};
  }

  void finish() { operands_.add_checks(); }

 private:
  struct Plan {
    const PlannedWeight* source;
    Constant codes;
    std::optional<Constant> scales;
  };

  Tensor linear(const Node& node, const Args& args, const GroupedWeight& weight) {
    const Tensor x = tensor_of(args[0]);
    const Tensor y = cast(grouped_linear(x, weight, bias_of(args), Rounding::Allowed), x.dtype());
    return operands_.guard(node, x) ? y : y + mean(x, {-1}, true) * -0.0;
  }

  Tensor convolution(const Node& node, Args args, const GroupedWeight& weight) {
    calls::Layer layer(args);
    const Tensor x = tensor_of(layer.input);
    if (options_.convolves_dynamically && is_pointwise(graph_, node)) {
      layer.input = permute(x, to_channels_last(x.rank()));
      return permute(linear(node, args, weight), to_channels_first(x.rank()));
    }
    layer.weight = dequantized_filter(weight, tensor_of(layer.weight));
    if (!options_.convolves_dynamically) {
      operands_.pass_on(node, args);
      return call(node.op->name, args);
    }
    layer.input = primitive(kFakeQuantizeDynamically, {x, INT8_MIN, INT8_MAX, 0x1p-100}, x.type());
    const Tensor y = call(node.op->name, args);
    return operands_.guard(node, x) ? y : y + mean(x, axis_range(1, x.rank()), true) * -0.0;
  }

  const Graph& graph_;
  const QuantizeOptions& options_;
  RoundedOperands operands_;
  std::unordered_map<const Node*, Plan> plans_;
};

}  // namespace

Lowered WeightQuantizer::quantize(const Program& source, const Program& program,
                                  const Target& canonical, const Refine& refine) {
  std::vector<PlannedWeight> weights = plan_weights(source, program.graph, options_, kept_);
  bool has_new_weight = false;
  for (PlannedWeight& weight : weights) {
    const auto& earlier = record(weight.name, weight.matrix).refined;
    if (earlier)
      std::tie(weight.choices, weight.codes) =
          std::pair(std::vector{earlier->first}, earlier->second);
    has_new_weight = has_new_weight || !earlier;
  }
  if (refine && has_new_weight) refine(weights);

  LayerRewriter layers(program.graph, options_);
  for (const PlannedWeight& weight : weights) {
    Record& entry = record(weight.name, weight.matrix);
    const PlannedWeight::Choice& choice = weight.choice();
    entry.bits = choice.bits;
    entry.bytes_after = choice.bytes;
    entry.reason = weight.reason;
    if (weight.error) entry.error = weight.error;
    if (refine) entry.refined = {choice, weight.codes};
    if (choice.bits == 16) {
      layers.plan(weight, as_float16(weight.matrix, entry.tally).cast_to(DType::Float32), {});
    } else if (choice.bits < 16) {
      const GroupedCodes made =
          weight.codes
              ? *weight.codes
              : quantized_in_groups(weight.matrix, choice.format, weight.importance(), entry.tally);
      layers.plan(weight, made.codes, made.scales);
    }
  }
  return rewrite(
      program, canonical,
      {.node = [&](const Node& node, const Args& args) { return layers.replace(node, args); },
       .after = [&] { layers.finish(); }});
}

WeightQuantizer::Record& WeightQuantizer::record(const std::string& name, const Constant& weight) {
  Record& entry = records_[{name, fingerprint(weight, 0)}];
  if (!entry.tally) entry.tally = std::make_shared<Tally>(name);
  entry.bytes_before = static_cast<uint64_t>(weight.numel()) * info(weight.stored_dtype()).bytes;
  return entry;
}

QuantizedWeights WeightQuantizer::report() const {
  QuantizedWeights report{.calibration = calibration};
  for (const auto& [key, entry] : records_) {
    if (entry.bits == 32) {
      report.left_in_float.push_back({key.first, std::string(entry.reason), entry.bytes_before});
      continue;
    }
    report.bytes_before += entry.bytes_before;
    report.bytes_after += entry.bytes_after;
    report.losses.push_back(
        {key.first, entry.bits, entry.error.value_or(entry.tally->relative_error())});
  }
  std::ranges::stable_sort(report.losses, std::greater(), &WeightLoss::error);
  std::ranges::stable_sort(report.left_in_float, std::greater(), &FloatLayer::bytes);
  return report;
}

}  // namespace pt2c
