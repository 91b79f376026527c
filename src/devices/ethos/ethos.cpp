#include "devices/ethos/ethos.h"

#include "base/text.h"
#include "devices/ethos/constraints.h"
#include "formats/litert/lower.h"
#include "formats/litert/op.h"
#include "partition/merge.h"

namespace pt2c::litert {
namespace {

int64_t multiply_accumulates(const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  const auto elements = [&](ValueId id) {
    return largest_bytes({DType::Int8, graph.type_of(id).shape});
  };
  const bool is_layer =
      is_one_of(builtin.name(), "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV");
  if (!is_layer && builtin.name() != "BATCH_MATMUL") return 0;
  const ValueId result = node.results[0];
  const auto last_size = [&](ValueId id) {
    return largest_bytes({DType::Int8, {graph.type_of(id).shape.back()}});
  };
  if (!is_layer) return elements(result) * last_size(builtin.inputs()[0].value());
  // Each position meets every weight once.
  const ValueId image = builtin.name() == "TRANSPOSE_CONV" ? builtin.inputs()[2].value() : result;
  return elements(image) / std::max<int64_t>(last_size(image), 1) *
         elements(builtin.inputs()[1].value());
}

/// A dequantize that moved behind a view has that view's origin, and is no part of it.
bool was_put_off(const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  if (builtin.name() != "DEQUANTIZE") return false;
  const Node* source = graph.producer_of(builtin.inputs()[0].value());
  return source != nullptr && source->origin == node.origin;
}

/// Gives each partition a graph that has only its inputs and outputs.
std::vector<Subgraph> boundaries(const Graph& graph, const Assignment& assignment, size_t count) {
  std::vector<Subgraph> parts;
  for (size_t i = 0; i < count; ++i) parts.push_back({Graph(graph.shared_context())});
  std::vector<uint32_t> home(graph.value_count(), kOnCpu);
  std::set<std::pair<uint32_t, uint32_t>> crossed;
  const auto use = [&](ValueId id, uint32_t user) {
    const uint32_t maker = home[id.index];
    if (maker == user || stored_constant(graph, id) != nullptr) return;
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

template <Ethos kNpu>
Delegated place(const Program& source, const Pipeline& pipeline) {
  Delegated result{lower(source, pipeline.without_checks())};
  if (has_errors(result.lowered.findings)) return result;
  Graph& graph = result.lowered.program.graph;
  std::erase_if(graph.main().nodes,
                [&](NodeId id) { return BuiltinNode(graph[id]).name() == kDeclaration; });
  std::vector<Placement>& placements = result.delegation.placements;
  std::vector<bool> is_accepted;
  for (const NodeId id : graph.main().nodes) {
    const Node& node = graph[id];
    placements.push_back({node.origin,
                          node.op->name,
                          {},
                          pipeline.excluded().contains(node.origin)
                              ? "it is excluded"
                              : broken_constraint(graph, node, kNpu),
                          multiply_accumulates(graph, node)});
    is_accepted.push_back(placements.back().reason.empty());
    if (was_put_off(graph, node)) placements.back().reason.clear();
  }
  Assignment assignment = merge(dependencies_in(graph, Graph::kMain), is_accepted);
  result.delegation.subgraphs = boundaries(graph, assignment, renumber(assignment));
  for (size_t i = 0; i < placements.size(); ++i) {
    if (is_accepted[i]) placements[i].partition = assignment[i];
  }
  return result;
}

template <int kModel>
const Target& target() {
  static const std::string kTitle = "the Ethos-U" + std::to_string(kModel);
  static const Target kTarget{.title = kTitle, .rules = {&builtin_rules()}};
  return kTarget;
}

}  // namespace

std::vector<Device> ethos_npus() {
  return {{"ethos-u55", target<55>, false, place<Ethos::U55>},
          {"ethos-u65", target<65>, false, place<Ethos::U55>},
          {"ethos-u85", target<85>, false, place<Ethos::U85>}};
}

}  // namespace pt2c::litert
