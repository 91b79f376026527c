#include "formats/executorch/edge/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "formats/executorch/edge/kernels.h"
#include "formats/executorch/edge/registry.h"
#include "ops/core/check.h"
#include "ops/core/control.h"
#include "ops/fused.h"
#include "ops/quantized/grouped.h"
#include "partition/delegation.h"
#include "verify/edge.h"

namespace pt2c::edge {
namespace {

/// The driver takes a complex input as pairs. The runtime has complex tensors, if next to no
/// kernels.
void take_complex_inputs(const Program& source, Program& lowered) {
  Graph& graph = lowered.graph;
  const Operator* split = &graph.context().operator_named("aten::view_as_real_copy");
  auto own = lowered.inputs.begin();
  for (const Input& input : source.inputs) {
    if (input.is_weight()) continue;
    Arg& taken = (own++)->value;
    const ValueId id = input.value.value();
    if (!id || !is_complex(source.graph.dtype_of(id))) continue;
    const ValueId given = graph.add_value(source.graph.type_of(id), input.name);
    std::ranges::replace(graph.main().inputs, taken.value(), given);
    graph.add_node(Graph::kMain, {.op = split, .args = {given}, .results = {taken.value()}});
    std::vector<NodeId>& nodes = graph.main().nodes;
    std::rotate(nodes.begin(), nodes.end() - 1, nodes.end());
    taken = given;
  }
}

void check_boundary(Lowered& lowered) {
  const Graph& graph = lowered.program.graph;
  const DTypeSet copied = kernel_of("dim_order_ops::_clone_dim_order")->dtypes;
  const auto check = [&](ValueId id) {
    if (copied.contains(graph.dtype_of(id))) return;
    lowered.findings.push_back(
        {kNoRuleFits, fmt::format("ExecuTorch's kernels do not take {}, which the model takes or "
                                  "returns",
                                  to_string(graph.dtype_of(id)))});
  };
  std::for_each(graph.main().inputs.begin(), graph.main().inputs.end(), check);
  for_each_value(graph.main().outputs, check);
}

/// The driver hands back a Python scalar as a zero-rank tensor.
void unwrap_scalar_outputs(const Program& source, Graph& graph) {
  const Operator* read = &graph.context().operator_named("aten::_local_scalar_dense");
  size_t next = 0;
  for (size_t i = 0; i < source.outputs.size(); ++i) {
    if (source.outputs[i].updates) continue;
    Arg& output = graph.main().outputs[next++];
    const Arg& original = source.graph.main().outputs[i];
    if (!original.is_number() && !(original.value() && source.graph.is_number(original.value())))
      continue;
    const Type& type = graph.type_of(output.value());
    if (!type.shape.empty()) continue;  // The two parts of a complex number.
    const ValueId scalar =
        graph.add_value(Type::number(is_floating(type.dtype) ? DType::Float64 : type.dtype));
    graph.add_node(Graph::kMain, {.op = read, .args = {output}, .results = {scalar}});
    output = scalar;
  }
}

/// No code stands for NaN. The rules repair every other kernel that would lose one.
bool loses_nan(const Node& node, ValueId /*operand*/) {
  return node.op->name.starts_with("quantized_decomposed::quantize_") ||
         node.op->name == kFakeQuantizeDynamically ||
         (node.op->name == kGroupedLinear &&
          node.args[3].dim().is(static_cast<int>(Rounding::ByRow)));
}

/// Control flow, checks and delegates are still in pt2c's own form, which the dialect does not
/// name.
void hold_to_dialect(const Graph& graph) {
  graph.for_each_node([&](const Node& node) {
    if (node.op->name == kIf || node.op->name == kLoop || node.op->name == kCheck ||
        node.op->name == kDelegate)
      return;
    std::optional<Finding> violation = edge_operator_violation(node);
    if (!violation) violation = edge_argument_violation(node, graph);
    if (violation) throw std::logic_error("the lowered graph is not Edge: " + violation->message);
  });
}

}  // namespace

Target target() {
  return {.title = "ExecuTorch",
          .rules = {&builtin_rules()},
          .loses_nan = loses_nan,
          .hides_state = true};
}

Lowered as_edge(const Program& source, Lowered lowered) {
  check_boundary(lowered);
  if (has_errors(lowered.findings)) return lowered;
  unwrap_scalar_outputs(source, lowered.program.graph);
  lowered.program.dialect = "EDGE";
  hold_to_dialect(lowered.program.graph);
  take_complex_inputs(source, lowered.program);
  return lowered;
}

}  // namespace pt2c::edge
