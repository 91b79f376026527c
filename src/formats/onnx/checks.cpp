#include "formats/onnx/checks.h"

#include <algorithm>

#include "lowering/sweep.h"
#include "ops/core/check.h"

namespace pt2c::onnx {

bool loses_nan(const Node& node, ValueId operand) {
  const std::string_view type = node.op->base_name();
  const auto is_input = [&](size_t position) {
    return position < node.args.size() && node.args[position].value() == operand;
  };
  if (type == "onnx::GridSample") return is_input(1);
  // Their rule keeps a NaN of the sequence and of the state, but not one of the weights.
  if (type == "onnx::LSTM" || type == "onnx::GRU" || type == "onnx::RNN")
    return is_input(1) || is_input(2) || is_input(3);
  return type == "onnx::QuantizeLinear";
}

// ONNX Runtime starts with what the last node needs. So the first check goes last, and fails with
// its message before an operator trips over the same sizes.
void place_checks(Graph& graph) {
  std::vector<bool> fails(graph.node_count());
  graph.for_each_node([&](const Node& node) {
    if (node.op->name == kCheck) fails[graph[node.args[0].value()].producer.index] = true;
  });
  remove_checks(graph);
  for (size_t block = 0; block < graph.block_count(); ++block) {
    std::vector<NodeId>& nodes = graph[BlockId(block)].nodes;
    const auto first_check = std::stable_partition(nodes.begin(), nodes.end(),
                                                   [&](NodeId id) { return !fails[id.index]; });
    std::reverse(first_check, nodes.end());
  }
}

}  // namespace pt2c::onnx
