#include "formats/narrow_activations.h"

#include <algorithm>
#include <unordered_map>

#include "kernels/fold.h"
#include "ops/core/check.h"

namespace pt2c {
namespace {

/// Such as an epsilon, or the number that a mask is filled with.
bool needs_float32(const Constant& constant) {
  if (constant.numel() != 1) return false;
  const double magnitude = std::fabs(constant.elements()[0].real);
  return std::isnormal(magnitude) && (magnitude > 65504 || magnitude < 0x1p-14);
}

class Narrowing {
 public:
  Narrowing(Graph& graph, const Float16Nodes& nodes) : graph_(graph), nodes_(nodes) {}

  /// `id` keeps its dtype, as a cast of the value that is returned.
  ValueId replace(ValueId id) {
    const ValueId half = halves_[id.index] = half_like(id);
    add_cast(half, id);
    return half;
  }

  ValueId half_of(ValueId id) {
    ValueId& half = halves_.contains(id.index) ? halves_[id.index] : copies_[id.index];
    if (half) return half;
    if (const Constant* constant = graph_.constant_of(id))
      return half = graph_.add_constant(
                 constant->narrow_form().value_or(*constant).cast_to(DType::Float16),
                 graph_[id].name);
    add_cast(id, half = half_like(id));
    return half;
  }

  void add(NodeId id) {
    Node& node = graph_[id];
    const bool is_narrowed = takes_halves(node);
    const bool has_one = nodes_.has_float_parameters && nodes_.has_float_parameters(node);
    bool takes_more = is_narrowed;
    for (Arg& arg : node.args) {
      arg.replace_leaves([&](Arg& leaf) {
        if (!takes_more || !is_wide(leaf.value())) return;
        leaf = half_of(leaf.value());
        takes_more = !has_one;
      });
    }
    graph_.main().nodes.push_back(id);
    for (ValueId& result : node.results) {
      if (!is_narrowed || !is_wide(result)) continue;
      result = replace(result);
      graph_[result].producer = id;
    }
  }

  void remove_unused_casts() {
    const std::vector<uint32_t> uses = graph_.use_counts();
    std::erase_if(graph_.main().nodes, [&](NodeId id) {
      return std::ranges::binary_search(casts_, id.index, {},
                                        [](NodeId each) { return each.index; }) &&
             uses[graph_[id].results[0].index] == 0;
    });
  }

 private:
  bool is_wide(ValueId id) const { return id && graph_.dtype_of(id) == DType::Float32; }

  ValueId half_like(ValueId id) {
    return graph_.add_value({DType::Float16, graph_.type_of(id).shape});
  }

  void add_cast(ValueId from, ValueId to) {
    Node cast = nodes_.cast(from, graph_.dtype_of(to));
    cast.results = {to};
    cast.origin = graph_[from].producer ? graph_[graph_[from].producer].origin : nullptr;
    casts_.push_back(graph_.add_node(Graph::kMain, std::move(cast)));
  }

  bool takes_halves(const Node& node) const {
    using enum Float16Nodes::Use;
    const Float16Nodes::Use use = node.op->name == kCheck ? Never : nodes_.use(node);
    bool is_possible = use != Never;
    bool is_wanted = use == Always;
    for_each_value(node.args, [&](ValueId operand) {
      if (!is_wide(operand)) return;
      const Constant* constant = graph_.constant_of(operand);
      const bool is_weight = constant != nullptr && constant->numel() > kMostEvaluatedElements;
      is_possible = is_possible && (constant == nullptr || !needs_float32(*constant));
      is_wanted = is_wanted || halves_.contains(operand.index) || (use == Lookup && is_weight);
    });
    return is_possible && is_wanted;
  }

  Graph& graph_;
  const Float16Nodes& nodes_;
  /// In ascending order.
  std::vector<NodeId> casts_;
  /// What is computed in float16 now, and what is only copied to it.
  std::unordered_map<uint32_t, ValueId> halves_;
  std::unordered_map<uint32_t, ValueId> copies_;
};

}  // namespace

void compute_in_float16(Program& lowered, const Float16Nodes& nodes,
                        const std::vector<size_t>& state_inputs,
                        const std::vector<size_t>& state_outputs) {
  Graph& graph = lowered.graph;
  Narrowing narrowing(graph, nodes);
  const std::vector<NodeId> order = std::exchange(graph.main().nodes, {});
  for (const size_t position : state_inputs) {
    Input& input = lowered.inputs[position];
    const ValueId half = narrowing.replace(input.value.value());
    std::ranges::replace(graph.main().inputs, input.value.value(), half);
    input.value = half;
  }
  for (const NodeId id : order) narrowing.add(id);
  for (const size_t i : state_outputs)
    graph.main().outputs[i] = narrowing.half_of(graph.main().outputs[i].value());
  narrowing.remove_unused_casts();
}

}  // namespace pt2c
