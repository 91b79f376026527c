#include "formats/litert/lower.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/litert/boundary.h"
#include "formats/litert/builtins.h"
#include "formats/litert/op.h"
#include "lowering/sweep.h"
#include "ops/fused.h"

namespace pt2c::litert {
namespace {

/// No code stands for NaN. The rules see to every other kernel that would lose one.
bool loses_nan(const Node& node, ValueId /*operand*/) {
  return node.op->name.starts_with("quantized_decomposed::quantize_") ||
         node.op->name == kFakeQuantizeDynamically || node.op->name == "litert::QUANTIZE";
}

/// Beyond six axes XNNPACK leaves an operator to kernels that make the largest float of an
/// infinity, or crashes. Most of those kernels take five. In LiteRT 1.4, many abort if they must
/// broadcast more than four.
int64_t highest_rank(const Operator& op) {
  if (op.has_tag("pointwise") || op.name == "aten::_prelu_kernel") return 4;
  return op.name == "aten::permute" ? 6 : 5;
}

/// A model of static sizes may be given to the GPU.
int64_t highest_gpu_rank(const Operator& /*op*/) { return 4; }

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

Delegated lower(const Program& source, const Pipeline& pipeline) {
  const ConvertOptions& options = pipeline.options();
  const bool is_static = has_static_inputs(source);
  Recipe recipe{.target = {.title = "LiteRT",
                           .rules = {&builtin_rules()},
                           .loses_nan = options.integer_io ? nullptr : loses_nan,
                           .highest_rank = is_static ? highest_gpu_rank : highest_rank,
                           .narrows_inner_float64 = !has_float64_tensor(source),
                           .hides_state = true,
                           .carries_nan = !options.integer_io},
                .drops_no_ops = true,
                .has_fused_kernels = true,
                .checks_nan_once = true};
  if (is_static) recipe.target.rules.insert(recipe.target.rules.begin(), &gpu_shape_rules());
  if (!options.channels_last.empty()) {
    recipe.passes = Recipe::Passes::Required;
    recipe.early_passes.push_back(with_channels_last(options.channels_last));
  }
  if (has_rank_above(kHighestStateRank, source.graph))
    recipe.early_passes.push_back({"flatten-state", with_flat_state});
  recipe.complete = [&](Lowered& lowered) {
    if (has_errors(lowered.findings)) return;
    remove_checks(lowered.program.graph);
    check_dtypes(lowered);
    compute_dequantized_outputs(lowered.program.graph);
    // A microcontroller resizes nothing.
    if (options.checks && !options.integer_io && options.device != "micro")
      hold_inputs_to_their_shapes(lowered.program);
    declare_unsigned_inputs(lowered.program);
    if (!is_static) return;
    if (!options.integer_io) separate_outputs(lowered.program.graph);
    compute_constants_first(lowered.program.graph);
  };
  Lowered lowered = pipeline.lower(source, std::move(recipe)).lowered;
  if (options.integer_io && !has_errors(lowered.findings))
    std::ranges::move(use_integer_io(lowered.program), std::back_inserter(lowered.findings));
  Delegation placed = pipeline.place(lowered);
  return {std::move(lowered), std::move(placed)};
}

}  // namespace pt2c::litert
