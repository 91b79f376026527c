#include "passes/sibling_layers.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/builder.h"
#include "ir/joined.h"
#include "ops/calls.h"
#include "ops/ops.h"
#include "ops/quantized/grouped.h"

namespace pt2c {
namespace {

/// What a layer has for each of its outputs: values, scales, and perhaps zero points and a bias.
std::vector<Constant> rows_of(const Node& layer, const Graph& graph) {
  std::vector<Constant> rows;
  for_each_value(Args(layer.args.begin() + 1, layer.args.end()),
                 [&](ValueId id) { rows.push_back(*graph.constant_of(id)); });
  return rows;
}

/// Its arguments with the dtype of each constant in its place. Siblings have equal ones.
Args form_of(const Node& layer, const Graph& graph) {
  Args form = layer.args;
  for (Arg& arg : std::span(form).subspan(1)) {
    arg.replace_leaves([&](Arg& leaf) {
      if (leaf.value()) leaf = graph.dtype_of(leaf.value());
    });
  }
  return form;
}

using Siblings = std::vector<const Node*>;

/// By their first. A weight that is read elsewhere too stays alone, as it would be stored twice.
std::unordered_map<const Node*, Siblings> find_siblings(const Graph& graph) {
  std::map<const Storage*, int> readers;
  graph.for_each_node([&](const Node& node) {
    for_each_value(node.args, [&](ValueId id) {
      if (const Constant* known = graph.constant_of(id)) ++readers[known->storage.get()];
    });
  });
  std::unordered_map<const Node*, Siblings> siblings;
  std::unordered_map<uint32_t, std::vector<const Node*>> firsts_by_input;
  for (const NodeId id : graph.main().nodes) {
    const Node& node = graph[id];
    if (node.op->name != kGroupedLinear) continue;
    const std::vector<Constant> rows = rows_of(node, graph);
    if (readers[rows[0].storage.get()] > 1 ||
        !std::ranges::all_of(rows, &Constant::is_stored_as_is))
      continue;
    std::vector<const Node*>& firsts = firsts_by_input[calls::Layer(node.args).input.value().index];
    const auto first = std::ranges::find(firsts, form_of(node, graph),
                                         [&](const Node* each) { return form_of(*each, graph); });
    siblings[first != firsts.end() ? *first : firsts.emplace_back(&node)].push_back(&node);
  }
  std::erase_if(siblings, [](const auto& each) { return each.second.size() < 2; });
  return siblings;
}

/// The result of each sibling. `args` are those of the first.
Tensors merged(const Siblings& siblings, const Graph& graph, Args args) {
  std::vector<std::vector<Constant>> parts(rows_of(*siblings[0], graph).size());
  Ints widths;
  for (const Node* layer : siblings) {
    const std::vector<Constant> rows = rows_of(*layer, graph);
    for (size_t i = 0; i < rows.size(); ++i) parts[i].push_back(rows[i]);
    widths.push_back(rows[0].sizes[0]);
  }
  auto next = parts.begin();
  for (Arg& arg : std::span(args).subspan(1)) {
    arg.replace_leaves([&](Arg& leaf) {
      if (leaf.value()) leaf = constant_like(tensor_of(leaf), joined_rows(*next++));
    });
  }
  const calls::Layer layer(args);
  const Shape shape = resized(tensor_of(layer.input), -1, GroupedWeight::from(layer.weight).rows());
  const Tensor all = primitive(kGroupedLinear, args, {DType::Float32, shape});
  return call_many("aten::split_with_sizes", {all, widths, -1});
}

}  // namespace

Lowered merge_sibling_layers(const Program& program, const Target& canonical) {
  const auto siblings = find_siblings(program.graph);
  std::unordered_map<const Node*, Tensor> results;
  const auto replace = [&](const Node& node, const Args& args) -> std::optional<Tensors> {
    if (const auto own = siblings.find(&node); own != siblings.end()) {
      const Tensors each = merged(own->second, program.graph, args);
      for (size_t i = 0; i < each.size(); ++i) results.emplace(own->second[i], each[i]);
    }
    const auto result = results.find(&node);
    return result == results.end() ? std::nullopt : std::optional(Tensors{result->second});
  };
  return rewrite(program, canonical, {.node = replace});
}

}  // namespace pt2c
