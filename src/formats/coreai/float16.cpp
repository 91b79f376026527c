#include "formats/coreai/float16.h"

#include "base/text.h"
#include "formats/coreai/nodes.h"
#include "formats/narrow_activations.h"

namespace pt2c::coreai {
namespace {

Float16Nodes::Use use_of(const Graph& graph, const Node& node) {
  using enum Float16Nodes::Use;
  const NodeView view(node);
  const std::string_view name = view.name();
  if (name == kIfElse || name == kWhile) return Never;
  // A product over one term is an outer product, as of positions and frequencies.
  if (name.ends_with("batch_matmul"))
    return graph.type_of(view.operands()[0].value()).shape.back().is(1) ? Follows : Always;
  if (name == kSplat || name.starts_with("conv") ||
      is_one_of(name, "blockwise_shift_scale composite"))
    return Always;
  return name == "gather_nd" ? Lookup : Follows;
}

}  // namespace

void compute_in_float16(Program& lowered) {
  Graph& graph = lowered.graph;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  const auto is_wide_state = [&](size_t i) {
    return lowered.inputs[i].initial && lowered.inputs[i].initial->dtype == DType::Float32;
  };
  for (size_t i = 0; i < lowered.inputs.size(); ++i) {
    if (is_wide_state(i)) inputs.push_back(i);
  }
  for (size_t i = 0; i < lowered.outputs.size(); ++i) {
    const std::optional<size_t> updates = lowered.outputs[i].updates;
    if (updates && is_wide_state(*updates)) outputs.push_back(i);
  }
  const Float16Nodes nodes{
      .use = std::bind_front(use_of, std::cref(graph)),
      .cast = [&](ValueId id, DType) { return make_node(graph.context(), "cast", {id}); },
      .has_float_parameters =
          [](const Node& node) { return node.op->name == "coreai::interpolate"; }};
  pt2c::compute_in_float16(lowered, nodes, inputs, outputs);
}

}  // namespace pt2c::coreai
