#include "devices/ethos/ethos.h"

#include "devices/ethos/constraints.h"
#include "devices/litert/work.h"
#include "formats/litert/op.h"

namespace pt2c::litert {
namespace {

/// A dequantize that was moved behind a view has that view's origin, and is no part of it.
bool is_deferred_dequantize(const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  if (builtin.name() != "DEQUANTIZE") return false;
  const Node* source = graph.producer_of(builtin.inputs()[0].value());
  return source != nullptr && source->origin == node.origin;
}

template <Ethos kNpu>
Delegation place(const Program& lowered, const Origins& excluded) {
  const Graph& graph = lowered.graph;
  const DeviceModel npu{
      [](const Graph& of, const Node& node) { return broken_constraint(of, node, kNpu); },
      multiply_accumulates,
      [](const Node& node) { return BuiltinNode(node).name() == kDeclaration; }};
  Delegation placed = place_nodes(graph, npu, excluded);
  for (size_t i = 0; i < placed.placements.size(); ++i) {
    if (is_deferred_dequantize(graph, graph[graph.main().nodes[i]]))
      placed.placements[i].reason.clear();
  }
  return placed;
}

}  // namespace

std::vector<Device> ethos_npus() {
  return {{.name = "ethos-u55",
           .title = "the Ethos-U55",
           .rules = builtin_rules,
           .place = place<Ethos::U55>},
          {.name = "ethos-u65",
           .title = "the Ethos-U65",
           .rules = builtin_rules,
           .place = place<Ethos::U55>},
          {.name = "ethos-u85",
           .title = "the Ethos-U85",
           .rules = builtin_rules,
           .place = place<Ethos::U85>}};
}

}  // namespace pt2c::litert
