#include "formats/coreai/float16.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "formats/coreai/nodes.h"
#include "kernels/fold.h"
#include "ops/core/check.h"

namespace pt2c::coreai {
namespace {

bool is_layer(std::string_view name) {
  return name.ends_with("batch_matmul") || name.starts_with("conv") ||
         is_one_of(name, "blockwise_shift_scale composite");
}

/// Such as an epsilon, or the number that a mask is filled with.
bool needs_float32(const Constant& constant) {
  if (constant.numel() != 1) return false;
  const double magnitude = std::fabs(constant.elements()[0].real);
  return std::isnormal(magnitude) && (magnitude > 65504 || magnitude < 0x1p-14);
}

class Narrowing {
 public:
  explicit Narrowing(Graph& graph) : graph_(graph) {}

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
    if (is_narrowed) {
      // The other floats of a resizing are its scales.
      const bool has_one = NodeView(node).name() == "interpolate";
      const Arg first = NodeView(node).operands()[0];
      node.args[0].replace_leaves([&](Arg& leaf) {
        if (is_wide(leaf.value()) && (!has_one || leaf == first)) leaf = half_of(leaf.value());
      });
    }
    graph_.main().nodes.push_back(id);
    if (!is_narrowed || !is_wide(node.results[0])) return;
    node.results[0] = replace(node.results[0]);
    graph_[node.results[0]].producer = id;
  }

 private:
  bool is_wide(ValueId id) const { return graph_.dtype_of(id) == DType::Float32; }

  ValueId half_like(ValueId id) {
    return graph_.add_value({DType::Float16, graph_.type_of(id).shape});
  }

  void add_cast(ValueId from, ValueId to) {
    Node cast = make_node(graph_.context(), "cast", {from});
    cast.results = {to};
    cast.origin = graph_[from].producer ? graph_[graph_[from].producer].origin : nullptr;
    graph_.add_node(Graph::kMain, std::move(cast));
  }

  bool takes_halves(const Node& node) const {
    if (node.op->name == kCheck) return false;
    const NodeView view(node);
    if (view.name() == kIfElse || view.name() == kWhile) return false;
    bool has_half = false;
    bool has_weight = false;
    for (const Arg& operand : view.operands()) {
      if (!is_wide(operand.value())) continue;
      const Constant* constant = graph_.constant_of(operand.value());
      if (constant != nullptr && needs_float32(*constant)) return false;
      has_weight =
          has_weight || (constant != nullptr && constant->numel() > kMostEvaluatedElements);
      has_half = has_half || halves_.contains(operand.value().index);
    }
    const bool makes_weight = view.name() == kSplat || view.name() == "gather_nd";
    // A product over one term is an outer product, as of positions and frequencies.
    const bool is_outer = view.name().ends_with("batch_matmul") &&
                          graph_.type_of(view.operands()[0].value()).shape.back().is(1);
    return has_half || (is_layer(view.name()) && !is_outer) ||
           (makes_weight && (has_weight || view.name() == kSplat));
  }

  Graph& graph_;
  /// What is computed in float16 now, and what is only copied to it.
  std::unordered_map<uint32_t, ValueId> halves_;
  std::unordered_map<uint32_t, ValueId> copies_;
};

void remove_unused_casts(Graph& graph) {
  const std::vector<uint32_t> uses = graph.use_counts();
  std::erase_if(graph.main().nodes, [&](NodeId id) {
    return graph[id].op->name == "coreai::cast" && uses[graph[id].results[0].index] == 0;
  });
}

}  // namespace

void compute_in_float16(Program& lowered) {
  Graph& graph = lowered.graph;
  Narrowing narrowing(graph);
  const std::vector<NodeId> nodes = std::exchange(graph.main().nodes, {});
  const auto is_wide_state = [&](const Input& input) {
    return input.initial && input.initial->dtype == DType::Float32;
  };
  for (Input& input : lowered.inputs) {
    if (!is_wide_state(input)) continue;
    const ValueId half = narrowing.replace(input.value.value());
    std::ranges::replace(graph.main().inputs, input.value.value(), half);
    input.value = half;
  }
  for (const NodeId id : nodes) narrowing.add(id);
  for (size_t i = 0; i < lowered.outputs.size(); ++i) {
    const std::optional<size_t> updates = lowered.outputs[i].updates;
    if (updates && is_wide_state(lowered.inputs[*updates]))
      graph.main().outputs[i] = narrowing.half_of(graph.main().outputs[i].value());
  }
  remove_unused_casts(graph);
}

}  // namespace pt2c::coreai
