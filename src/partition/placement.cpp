#include "partition/placement.h"

#include <fmt/core.h>

#include <algorithm>

#include "partition/merge.h"
#include "sym/dim_pool.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

/// Gives each partition a graph that has only its inputs and outputs.
std::vector<Subgraph> boundaries(const Graph& graph, const Assignment& assignment, size_t count,
                                 const std::vector<bool>& is_fixed) {
  std::vector<Subgraph> parts;
  for (size_t i = 0; i < count; ++i) parts.push_back({Graph(graph.shared_context())});
  std::vector<uint32_t> home(graph.value_count(), kOnCpu);
  std::set<std::pair<uint32_t, uint32_t>> crossed;
  const auto use = [&](ValueId id, uint32_t user) {
    const uint32_t maker = home[id.index];
    if (maker == user || is_fixed[id.index]) return;
    if (user != kOnCpu && crossed.insert({id.index, user}).second)
      parts[user].graph.main().inputs.push_back(parts[user].graph.add_value(graph.type_of(id)));
    if (maker != kOnCpu && crossed.insert({id.index, maker}).second)
      parts[maker].graph.main().outputs.emplace_back(
          parts[maker].graph.add_value(graph.type_of(id)));
  };
  for (size_t i = 0; i < assignment.size(); ++i) {
    const Node& node = graph[graph.main().nodes[i]];
    for_each_value(node.args, [&](ValueId id) { use(id, assignment[i]); });
    for (const ValueId result : node.results) home[result.index] = assignment[i];
  }
  for_each_value(graph.main().outputs, [&](ValueId id) { use(id, kOnCpu); });
  return parts;
}

/// Notes the first dynamic size among the node's tensors.
void object_to_dynamic_sizes(const Graph& graph, const Node& node, Placement& placement) {
  const auto look_at = [&](ValueId id) {
    for (const Dim size : graph.type_of(id).shape) {
      if (size.is_static() || !placement.reason.empty()) continue;
      const std::string& place = symbols_in(size).front()->place;
      placement.reason = place.empty() ? "a size depends on the data"
                                       : fmt::format("the size {} is dynamic", place);
      if (!place.empty()) placement.help = fmt::format("pass --fix-dim {}=N", place);
    }
  };
  for_each_value(node.args, look_at);
  std::ranges::for_each(node.results, look_at);
}

/// The runtime takes turns between the CPU and the device, starting where the first node belongs,
/// and runs in each turn all that is ready. Only the device's longest turn stays there.
Assignment longest_turn(const Dependencies& dependencies, const std::vector<bool>& is_accepted,
                        const std::vector<bool>& is_folded) {
  const auto first = static_cast<size_t>(std::ranges::find(is_folded, false) - is_folded.begin());
  std::vector<uint32_t> turns(dependencies.size());
  std::vector<size_t> lengths(dependencies.size() + 1);
  for (size_t i = first; i < turns.size(); ++i) {
    if (is_folded[i]) continue;
    for (const uint32_t earlier : dependencies[i]) turns[i] = std::max(turns[i], turns[earlier]);
    if ((turns[i] % 2 == 0) != (is_accepted[i] == is_accepted[first])) ++turns[i];
    lengths[turns[i]] += is_accepted[i] ? 1 : 0;
  }
  const auto longest = std::ranges::max_element(lengths) - lengths.begin();
  Assignment assignment;
  for (size_t i = 0; i < turns.size(); ++i)
    assignment.push_back(is_accepted[i] && turns[i] == longest ? 0 : kOnCpu);
  return assignment;
}

}  // namespace

std::vector<bool> fixed_values(const Graph& graph) {
  std::vector<bool> is_fixed(graph.value_count());
  for (size_t i = 0; i < is_fixed.size(); ++i)
    is_fixed[i] = graph.constant_of(ValueId(i)) != nullptr;
  for (const NodeId id : graph.main().nodes) {
    bool are_fixed =
        std::ranges::none_of(graph[id].args, [](const Arg& arg) { return bool(arg.block()); });
    for_each_value(graph[id].args,
                   [&](ValueId operand) { are_fixed = are_fixed && is_fixed[operand.index]; });
    for (const ValueId result : graph[id].results) is_fixed[result.index] = are_fixed;
  }
  return is_fixed;
}

Delegation place_nodes(const Graph& lowered, const DeviceModel& device, const Origins& excluded) {
  const std::vector<bool> is_fixed = fixed_values(lowered);
  std::vector<Placement> placements;
  std::vector<bool> is_accepted;
  std::vector<bool> is_folded;
  for (const NodeId id : lowered.main().nodes) {
    const Node& node = lowered[id];
    Placement& placement = placements.emplace_back(Placement{node.origin, node.op->name});
    is_folded.push_back(node.results.empty() ||
                        (is_fixed[node.results[0].index] && device.is_folded(node)));
    if (!is_folded.back()) {
      placement.macs = device.multiply_accumulates(lowered, node);
      if (excluded.contains(node.origin)) placement.reason = "it is excluded";
      if (device.needs_static_sizes) object_to_dynamic_sizes(lowered, node, placement);
      if (placement.reason.empty()) placement.reason = device.objection(lowered, node);
    }
    is_accepted.push_back(!is_folded.back() && placement.reason.empty());
  }
  const Dependencies dependencies = dependencies_in(lowered, Graph::kMain);
  Assignment assignment = device.takes_one_partition
                              ? longest_turn(dependencies, is_accepted, is_folded)
                              : merge(dependencies, is_accepted);
  std::vector<Subgraph> subgraphs = boundaries(lowered, assignment, renumber(assignment), is_fixed);
  for (size_t i = 0; i < placements.size(); ++i) {
    if (assignment[i] != kOnCpu) placements[i].partition = assignment[i];
    placements[i].is_stranded = is_accepted[i] && assignment[i] == kOnCpu;
    if (placements[i].is_stranded)
      placements[i].reason = "another operator cuts it off from the device's one partition";
  }
  return {std::move(subgraphs), std::move(placements)};
}

}  // namespace pt2c
