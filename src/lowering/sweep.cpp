#include "lowering/sweep.h"

#include <algorithm>

#include "ops/core/check.h"

namespace pt2c {
namespace {

struct Reach {
  std::vector<bool> values;
  /// Each needed node's place, from 1, in a walk that visits operands first and from left to right.
  std::vector<uint32_t> node_order;
};

/// Appends the checks and the symbols in `block`, and each node whose block has one after those.
/// Tells if there is any.
bool find_roots(const Graph& graph, BlockId block, std::vector<NodeId>& found) {
  const size_t before = found.size();
  for (const NodeId id : graph[block].nodes) {
    bool is_root = graph[id].op->name == kCheck || graph[id].op->name == Builder::kSymbol;
    for (const Arg& arg : graph[id].args) {
      if (arg.block() && find_roots(graph, arg.block(), found)) is_root = true;
    }
    if (is_root) found.push_back(id);
  }
  return found.size() > before;
}

/// What the roots and the outputs need, if the values in `stored` need nothing.
Reach reach(const Graph& graph, const WeightViews& stored) {
  Reach reached{std::vector<bool>(graph.value_count()), std::vector<uint32_t>(graph.node_count())};
  struct Step {
    ValueId visit;
    NodeId finish;
  };
  std::vector<Step> steps;
  const auto plan = [&](const Args& args) {
    const auto first = static_cast<ptrdiff_t>(steps.size());
    for (const Arg& arg : args) {
      const auto add = [&](const Arg& leaf) {
        if (leaf.value()) steps.push_back({leaf.value(), {}});
      };
      arg.for_each_leaf(add);
      if (arg.block())
        std::for_each(graph[arg.block()].outputs.begin(), graph[arg.block()].outputs.end(), add);
    }
    std::reverse(steps.begin() + first, steps.end());
  };
  std::vector<bool> entered(graph.node_count());
  uint32_t count = 0;
  const auto enter = [&](NodeId id) {
    if (entered[id.index]) return;
    entered[id.index] = true;
    steps.push_back({{}, id});
    plan(graph[id].args);
  };
  const auto walk = [&] {
    while (!steps.empty()) {
      const Step step = steps.back();
      steps.pop_back();
      if (step.finish) {
        reached.node_order[step.finish.index] = ++count;
        continue;
      }
      reached.values[step.visit.index] = true;
      const NodeId producer = graph[step.visit].producer;
      if (producer && !stored.contains(step.visit.index)) enter(producer);
    }
  };
  std::vector<NodeId> roots;
  find_roots(graph, Graph::kMain, roots);
  for (const NodeId root : roots) {
    enter(root);
    walk();
  }
  plan(graph.main().outputs);
  walk();
  return reached;
}

void erase_number_marks(Graph& graph) {
  const Operator* mark = &graph.context().operator_named(Builder::kNumber);
  graph.replace_uses([&](Arg& leaf) {
    const Node* producer = graph.producer_of(leaf.value());
    if (producer != nullptr && producer->op == mark) leaf = Arg(producer->args[0].value());
  });
}

/// A value of a nested block, or one whose rule was undone, supersedes nothing.
void supersede_outputs(Graph& graph, const std::unordered_map<uint32_t, ValueId>& superseded) {
  if (superseded.empty()) return;
  std::vector<bool> is_in_main(graph.node_count());
  for (const NodeId id : graph.main().nodes) is_in_main[id.index] = true;
  for (Arg& output : graph.main().outputs) {
    const auto better = superseded.find(output.value().index);
    if (better != superseded.end() && is_in_main[graph[better->second].producer.index])
      output = better->second;
  }
}

void store_weight_views(Graph& graph, WeightViews views) {
  std::erase_if(views, [](const auto& entry) {
    const Constant& view = entry.second.view;
    return !view.is_contiguous() && view.extent().size > kLargestTransposedBytes;
  });
  if (views.empty()) return;
  const std::vector<bool> needed = reach(graph, views).values;
  std::unordered_map<uint32_t, uint64_t> view_bytes;
  for (const auto& [value, each] : views) {
    if (needed[value]) view_bytes[each.weight.index] += each.view.byte_size();
  }
  for (const auto& [value, each] : views) {
    if (!needed[value] || needed[each.weight.index]) continue;
    if (view_bytes[each.weight.index] > graph.constant_of(each.weight)->byte_size()) continue;
    graph.set_constant(ValueId(value), each.view);
    graph[ValueId(value)].name = graph[each.weight].name;
  }
}

}  // namespace

std::vector<bool> sweep(const Dispatcher& dispatcher) {
  Graph& graph = dispatcher.graph();
  if (!dispatcher.target().walk.keeps_whole) erase_number_marks(graph);
  supersede_outputs(graph, dispatcher.superseded);
  store_weight_views(graph, dispatcher.weight_views());
  Reach reached = reach(graph, {});
  const auto place = [&](NodeId id) {
    return std::pair(graph[id].step, reached.node_order[id.index]);
  };
  for (size_t block = 0; block < graph.block_count(); ++block) {
    std::vector<NodeId>& nodes = graph[BlockId(block)].nodes;
    std::erase_if(nodes, [&](NodeId id) { return reached.node_order[id.index] == 0; });
    std::sort(nodes.begin(), nodes.end(), [&](NodeId a, NodeId b) { return place(a) < place(b); });
  }
  return std::move(reached.values);
}

std::vector<bool> needed_values(const Graph& graph) { return reach(graph, {}).values; }

void remove_checks(Graph& graph) {
  for (size_t block = 0; block < graph.block_count(); ++block) {
    std::erase_if(graph[BlockId(block)].nodes,
                  [&](NodeId id) { return graph[id].op->name == kCheck; });
  }
}

}  // namespace pt2c
