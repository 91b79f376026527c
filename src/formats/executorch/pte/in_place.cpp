#include "formats/executorch/pte/in_place.h"

#include <algorithm>

namespace pt2c::pte {
namespace {

/// For each value: the place in the main block of the last node that reads it, or a view of it.
std::vector<size_t> last_reads(const Graph& graph) {
  std::vector<size_t> last(graph.value_count());
  const std::vector<NodeId>& nodes = graph.main().nodes;
  const auto note = [&](const Args& args, size_t place) {
    for_each_value(args, [&](ValueId id) { last[id.index] = std::max(last[id.index], place); });
  };
  const auto note_all = [&](const Node& node, size_t place) {
    note(node.args, place);
    for (const Arg& arg : node.args) {
      if (arg.block()) note(graph[arg.block()].outputs, place);
    }
  };
  note(graph.main().outputs, nodes.size());
  for (size_t place = nodes.size(); place-- > 0;) {
    const Node& node = graph[nodes[place]];
    note_all(node, node.op->name == "aten::view_copy" ? last[node.results[0].index] : place);
    for (const Arg& arg : node.args) {
      if (arg.block())
        graph.for_each_node([&](const Node& inner) { note_all(inner, place); }, arg.block());
    }
  }
  return last;
}

bool fits_kernel(const Graph& graph, const Node& node) {
  if (node.op->name != "aten::index_put" || node.args[3].boolean()) return false;
  const Args& indices = node.args[1].items();
  const auto is_given = [](const Arg& index) { return !index.is_none(); };
  // What it writes must not lie in the buffer itself.
  ValueId source = node.args[2].value();
  for (const Node* view = nullptr;
       (view = graph.producer_of(source)) != nullptr && view->op->name == "aten::view_copy";)
    source = view->args[0].value();
  return std::ranges::count_if(indices, is_given) == 1 && is_given(indices.back()) &&
         graph.type_of(indices.back().value()).shape.size() == 1 && source != node.args[0].value();
}

}  // namespace

std::unordered_set<const Node*> updates_in_place(const Program& program) {
  const Graph& graph = program.graph;
  std::unordered_set<const Node*> found;
  std::vector<size_t> last;
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    const std::optional<size_t> target = program.outputs[i].updates;
    if (!target || !program.inputs[*target].initial) continue;
    if (last.empty()) last = last_reads(graph);
    std::vector<const Node*> chain;
    ValueId value = graph.main().outputs[i].value();
    for (const Node* node = nullptr;
         (node = graph.producer_of(value)) != nullptr && fits_kernel(graph, *node);) {
      const size_t place = last[node->args[0].value().index];
      if (place == graph.main().nodes.size() || &graph[graph.main().nodes[place]] != node) break;
      chain.push_back(node);
      value = node->args[0].value();
    }
    if (value == program.inputs[*target].value.value()) found.insert(chain.begin(), chain.end());
  }
  return found;
}

}  // namespace pt2c::pte
