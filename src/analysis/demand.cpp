#include "analysis/demand.h"

#include <algorithm>

#include "analysis/operator_roles.h"
#include "base/text.h"
#include "ops/fused.h"

namespace pt2c {
namespace {

/// A comparison, a cast to an integer, `nonzero` and their like.
bool gives_no_floats(const Node& node, const Graph& graph) {
  return std::ranges::all_of(
      node.results, [&](ValueId id) { return !id || is_integer_or_bool(graph.dtype_of(id)); });
}

/// Whether it divides by a number that is known, or raises to a power of 1 or more.
bool is_harmless_for_tails(const Node& node, const Graph& graph) {
  if (node.args.size() < 2) return false;
  const Constant* stored = graph.constant_of(node.args[1].value());
  if (node.op->name.starts_with("aten::div")) return stored != nullptr || !node.args[1].value();
  if (!node.op->name.starts_with("aten::pow")) return false;
  return (stored != nullptr && stored->numel() == 1 ? stored->elements()[0].real
                                                    : node.args[1].real()) >= 1;
}

bool has_weight(const Node& node, const Graph& graph) {
  constexpr int64_t kLargestFilter = 256;
  bool is_found = false;
  for_each_value(node.args, [&](ValueId id) {
    const Constant* constant = graph.constant_of(id);
    is_found = is_found || (constant != nullptr && constant->numel() > kLargestFilter);
  });
  return is_found;
}

/// What a node asks of its operands, given what is asked of its results.
Demand demand_on_operands(const Node& node, const Graph& graph, const Demand& later) {
  const bool is_fused = node.op->name == kFused;
  const Role role =
      role_of(is_fused ? graph.context().operator_named(node.args[0].text()) : *node.op);
  const bool rounds_quotient = node.op->name.ends_with("_mode") && !node.args.back().is_none();
  if (role == Role::Ignores || (is_fused && gives_no_floats(node, graph))) return {};
  if (role == Role::Jumps || rounds_quotient || gives_no_floats(node, graph))
    return {.reaches_jump = true, .needs_tail = later.needs_tail};
  switch (role) {
    case Role::Picks: return later;
    case Role::Arithmetic: return {later.reaches_jump, later.needs_tail};
    case Role::Divides:
      return {later.reaches_jump, later.needs_tail || !is_harmless_for_tails(node, graph)};
    // A product of computed tensors may count. What has met learned weights does not.
    case Role::Layer: return {.reaches_jump = later.reaches_jump && !has_weight(node, graph)};
    case Role::Activation:
    case Role::Normalises: return {};
    default: return {.reaches_jump = later.reaches_jump, .needs_tail = true};
  }
}

bool needs_rank_of_operands(const Node& node, const Demand& later) {
  const std::string_view name = after(node.op->base_name(), "aten::");
  if (is_one_of(name, "view reshape _unsafe_view _assert_tensor_metadata")) return false;
  const bool counts_from_end =
      node.op->has_tag("pointwise") ||
      is_one_of(name, "linear layer_norm dropout hardswish to contiguous") ||
      (name == "unsqueeze" && node.args.size() > 1 && node.args[1].real() < 0);
  return later.needs_rank || !counts_from_end;
}

void propagate_in(Graph& graph, BlockId block) {
  for_each_value(graph[block].outputs, [&](ValueId id) { graph[id].demand.needs_rank = true; });
  const std::vector<NodeId>& nodes = graph[block].nodes;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = graph[*at];
    const Demand later = demand_of(node, graph);
    Demand demand = demand_on_operands(node, graph, later);
    for (const Arg& arg : node.args) {
      if (!arg.block()) continue;
      for_each_value(graph[arg.block()].outputs, [&](ValueId out) { graph[out].demand |= later; });
      propagate_in(graph, arg.block());
      for (const ValueId input : graph[arg.block()].inputs) {
        if (input) demand |= graph[input].demand;
      }
    }
    demand.needs_rank = needs_rank_of_operands(node, later);
    for_each_value(node.args, [&](ValueId operand) {
      const bool is_exact = is_integer_or_bool(graph.dtype_of(operand));
      graph[operand].demand |= is_exact ? Demand{.needs_rank = demand.needs_rank} : demand;
    });
    if (is_one_of(node.op->name, "aten::sub.Tensor aten::sub_.Tensor") && node.args[1].value())
      graph[node.args[1].value()].demand.is_subtracted = true;
  }
}

}  // namespace

void propagate_demand(Graph& graph) { propagate_in(graph, Graph::kMain); }

Demand demand_of(const Node& node, const Graph& graph) {
  Demand demand;
  for (const ValueId result : node.results) {
    if (result) demand |= graph[result].demand;
  }
  return demand;
}

}  // namespace pt2c
