#include "backends/onnx/checks.h"

#include <algorithm>

#include "ops/core/check.h"
#include "passes/sweep.h"

namespace pt2c::onnx {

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
