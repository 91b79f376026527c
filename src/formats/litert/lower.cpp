#include "formats/litert/lower.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/backend.h"
#include "formats/litert/boundary.h"
#include "formats/litert/builtins.h"
#include "formats/litert/op.h"
#include "base/text.h"
#include "ops/fused.h"
#include "passes/fusions/fusions.h"
#include "passes/no_ops.h"
#include "lowering/sweep.h"

namespace pt2c::litert {
namespace {

/// No code stands for NaN. The rules see to every other kernel that would lose one.
bool loses_nan(const Node& node, ValueId /*operand*/) {
  return node.op->name.starts_with("quantized_decomposed::quantize_") ||
         node.op->name == kFakeQuantizeDynamically || node.op->name == "litert::QUANTIZE";
}

/// Beyond six axes XNNPACK leaves an operator to kernels that make the largest float of an
/// infinity, or crashes. Most of those kernels take five.
int64_t highest_rank(const Operator& op) { return op.name == "aten::permute" ? 6 : 5; }

/// The scales of a quantisation do not count.
bool has_float64_tensor(const Program& source) {
  const Graph& graph = source.graph;
  bool is_found = false;
  const auto look_at = [&](ValueId id) {
    is_found = is_found ||
               (id && real_dtype(graph.dtype_of(id)) == DType::Float64 && !graph.is_number(id));
  };
  graph.for_each_node([&](const Node& node) {
    if (is_one_of(node.op->domain(), "quantized_decomposed torchao")) return;
    for_each_value(node.args, look_at);
    std::ranges::for_each(node.results, look_at);
  });
  return is_found;
}

bool has_rank_above(size_t rank, const Graph& graph) {
  for (size_t i = 0; i < graph.value_count(); ++i) {
    if (graph.type_of(ValueId(i)).shape.size() > rank) return true;
  }
  return false;
}

void check_dtypes(Lowered& lowered) {
  const Graph& graph = lowered.program.graph;
  const auto check = [&](ValueId id) {
    if (tensor_type(graph.dtype_of(id)) || has_errors(lowered.findings)) return;
    lowered.findings.push_back(
        {kNoRuleFits, "LiteRT has no dtype " + to_string(graph.dtype_of(id))});
  };
  std::ranges::for_each(graph.main().inputs, check);
  for_each_value(graph.main().outputs, check);
  graph.for_each_node([&](const Node& node) { for_each_value(node.args, check); });
}

}  // namespace

Lowering::Lowering(const Settings& settings, std::set<std::string_view> shared_state)
    : settings_(settings),
      target_(with_settings({.title = "LiteRT",
                             .rules = {&builtin_rules()},
                             .fusions = &weight_fusions(),
                             .loses_nan = settings[kIntegerIo] ? nullptr : loses_nan,
                             .highest_rank = highest_rank,
                             .hides_state = true,
                             .shared_state = std::move(shared_state)},
                            settings)) {
  std::optional<QuantizeOptions> options = quantize_options(settings);
  if (!options) return;
  if (options->type == WeightType::Int4 && options->group % 32 != 0)
    throw Error("LiteRT's groups have at least 32 weights", "use --group-size 32");
  options->has_signed_scales = false;
  options->has_float16_scales = true;
  options->has_one_int8_scale_per_row = true;
  quantizer_ = std::make_shared<WeightQuantizer>(*options);
}

Lowered Lowering::lower(const Program& source, std::vector<Attempt>* attempts) const {
  Target target = target_;
  target.narrows_inner_float64 = !has_float64_tensor(source);
  MiddleEnd plan{.fusions = &canonical_fusions(), .override = without_no_ops(source)};
  if (quantizer_) {
    plan.keeps_attention = true;
    plan.passes = {std::bind_front(&WeightQuantizer::quantize, quantizer_, std::cref(source)),
                   spell_out_attention};
  }
  if (settings_.has(kChannelsLast.option))
    plan.passes.push_back(with_channels_last(settings_[kChannelsLast]));
  if (has_rank_above(kHighestStateRank, source.graph)) plan.passes.emplace_back(with_flat_state);
  plan.passes.insert(plan.passes.end(), {lay_out_channels_last, fuse_kernels});
  Target last = target;
  last.loses_nan = nullptr;
  Lowered lowered = finish(canonicalise(source, target, plan, attempts), last, {}, attempts);
  if (has_errors(lowered.findings)) {
    // A single walk finds every problem, and tells each in the terms of the archive.
    if (attempts != nullptr) attempts->clear();
    Lowered plain = legalise(source, target, attempts);
    if (has_errors(plain.findings)) return plain;
    if (quantizer_ || settings_.has(kChannelsLast.option)) return lowered;
    plain.findings.push_back(written_plainly(lowered));
    lowered = std::move(plain);
  }
  remove_checks(lowered.program.graph);
  check_dtypes(lowered);
  if (settings_[kIntegerIo])
    std::ranges::move(use_integer_io(lowered.program), std::back_inserter(lowered.findings));
  if (target.checks && !settings_[kIntegerIo]) hold_inputs_to_their_shapes(lowered.program);
  return lowered;
}

}  // namespace pt2c::litert
