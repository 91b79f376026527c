#include "pt2/subclasses.h"

#include <fmt/core.h>

#include <unordered_map>

namespace pt2c {
namespace {

/// Drops the inputs that are not kept, and renumbers what refers to the others.
void keep_inputs(Program& program, const std::vector<bool>& is_kept) {
  std::vector<Input> kept;
  std::vector<size_t> places;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    places.push_back(kept.size());
    if (i >= is_kept.size() || is_kept[i]) kept.push_back(program.inputs[i]);
  }
  for (Output& output : program.outputs) {
    if (!output.updates) continue;
    if (!is_kept[*output.updates]) reject_subclass(program.inputs[*output.updates].name);
    output.updates = places[*output.updates];
  }
  program.inputs = std::move(kept);
}

}  // namespace

bool is_subclass(const Weights& weights, std::string_view name) {
  const std::string prefix = fmt::format("{}.", name);
  const auto inner = weights.lower_bound(prefix);
  return !weights.contains(name) && inner != weights.end() && inner->first.starts_with(prefix);
}

void unwrap_subclasses(Program& program, const Weights& weights) {
  Graph& graph = program.graph;
  std::unordered_map<uint32_t, Input> wrappers;
  std::vector<bool> is_plain;
  for (const Input& input : program.inputs) {
    is_plain.push_back(!input.is_weight() || !is_subclass(weights, input.name));
    if (!is_plain.back()) wrappers.emplace(input.value.value().index, input);
  }
  if (wrappers.empty() || !program.defects.empty()) return;

  std::map<std::string_view, ValueId> inner_tensors;
  std::unordered_map<uint32_t, ValueId> first_read;
  std::erase_if(graph.main().nodes, [&](NodeId id) {
    const Node& node = graph[id];
    if (node.op->name != "export::access_subclass_inner_tensor" || node.args.size() != 2 ||
        node.results.size() != 1 || !node.results[0] ||
        !wrappers.contains(node.args[0].value().index))
      return false;
    const ValueId result = node.results[0];
    Input inner = wrappers.at(node.args[0].value().index);
    graph[result].name = graph.context().keep(
        fmt::format("{}_{}", graph[inner.value.value()].name, node.args[1].text()));
    graph[result].producer = {};
    inner.name = graph.context().keep(fmt::format("{}.{}", inner.name, node.args[1].text()));
    inner.value = result;
    const auto stored = weights.find(inner.name);
    if (stored == weights.end() ||
        graph.type_of(result) != Type{stored->second.dtype, to_shape(stored->second.sizes)}) {
      wrappers.emplace(result.index, inner);
    } else if (const auto [known, is_new] = inner_tensors.emplace(inner.name, result); is_new) {
      graph.set_constant(result, stored->second);
      program.inputs.push_back(inner);
    } else {
      first_read.emplace(result.index, known->second);
    }
    return true;
  });
  graph.replace_uses([&](Arg& leaf) {
    if (!leaf.value()) return;
    if (wrappers.contains(leaf.value().index))
      reject_subclass(wrappers.at(leaf.value().index).name);
    if (first_read.contains(leaf.value().index)) leaf = first_read.at(leaf.value().index);
  });
  keep_inputs(program, is_plain);
}

}  // namespace pt2c
