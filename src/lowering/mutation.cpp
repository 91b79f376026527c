// Which arguments a node writes to, and the functional operator that computes their new values.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lowering/aliasing.h"

namespace pt2c {
namespace {

bool has_same_parameters(const std::vector<Parameter>& wanted, const Operator& candidate) {
  const auto alike = [](const Parameter& a, const Parameter& b) {
    return a.kind == b.kind && a.is_list == b.is_list;
  };
  const std::vector<Parameter>& found = candidate.signature.parameters;
  const auto has_default = [](const Parameter& parameter) {
    return parameter.default_value.has_value();
  };
  return !candidate.signature.mutates() && found.size() >= wanted.size() &&
         std::equal(wanted.begin(), wanted.end(), found.begin(), alike) &&
         std::all_of(found.begin() + static_cast<ptrdiff_t>(wanted.size()), found.end(),
                     has_default);
}

const Operator* functional_variant(const Operator& op, const std::vector<Parameter>& parameters) {
  std::string base(op.base_name());
  if (const size_t at = base.find("::__i"); at != std::string::npos) {
    base.erase(at + 4, 1);  // From __iand__ to __and__.
  } else if (base.ends_with('_') && !base.ends_with("__")) {
    base.pop_back();
  }
  const Operator* best = nullptr;
  for (const std::string& name : {base + "_functional", base}) {
    for (const Operator* candidate : torch_operators().overloads_of(name)) {
      if (!has_same_parameters(parameters, *candidate)) continue;
      const auto excess = [&](const Operator* each) {
        return each->signature.parameters.size() - parameters.size();
      };
      const bool is_closer =
          best == nullptr || excess(candidate) < excess(best) ||
          (candidate->overload() == op.overload() && excess(candidate) == excess(best));
      if (is_closer) best = candidate;
    }
    if (best != nullptr) return best;
  }
  return nullptr;
}

/// An operator that takes a dtype, and is given none, computes in that of its `out` argument.
void compute_in_dtype_of_out(Mutation& mutation, const Graph& graph) {
  const Signature& signature = mutation.functional->signature;
  const std::optional<size_t> dtype = signature.index_of("dtype");
  if (!dtype || mutation.written.size() != 1) return;
  for (size_t i = mutation.args.size(); i <= *dtype; ++i)
    mutation.args.push_back(signature.parameters[i].default_value.value_or(Arg()));
  if (mutation.args[*dtype].is_none()) mutation.args[*dtype] = graph.dtype_of(mutation.written[0]);
}

/// Norms update their running statistics while training, and their schemas do not say so.
std::optional<Mutation> silent_mutation(const Node& node, const Graph& graph) {
  const std::string_view name = after(node.op->name, "aten::");
  if (!is_one_of(name, "batch_norm native_batch_norm _batch_norm_impl_index instance_norm"))
    return {};
  if (!node.arg("training").boolean() && !node.arg("use_input_stats").boolean()) return {};
  Mutation mutation{
      &graph.context().operator_named(fmt::format("pt2c::{}_functional", name)), node.args, {}};
  for_each_value({node.arg("running_mean"), node.arg("running_var")},
                 [&](ValueId id) { mutation.written.push_back(id); });
  return mutation.written.empty() ? std::nullopt : std::optional(mutation);
}

/// An observer that is switched off leaves its range as it is, and so its scale too.
bool is_idle_observer(const Node& node, const Graph& graph) {
  const Constant* is_on = graph.constant_of(node.args[1].value());
  return is_on != nullptr && is_on->numel() == 1 && is_on->elements()[0].real == 0;
}

}  // namespace

std::optional<Mutation> mutation_of(const Node& node, const Graph& graph) {
  const Signature& signature = node.op->signature;
  if (!signature.mutates()) return silent_mutation(node, graph);
  Mutation mutation;
  std::vector<Parameter> parameters;
  for (size_t i = 0; i < node.args.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (parameter.is_mutated) {
      for_each_value({node.args[i]}, [&](ValueId id) { mutation.written.push_back(id); });
    }
    if (parameter.is_mutated && parameter.is_keyword_only) continue;
    parameters.push_back(parameter);
    mutation.args.push_back(node.args[i]);
  }
  mutation.functional = functional_variant(*node.op, parameters);
  if (node.op->name == "aten::fill_diagonal_")
    mutation.functional = &graph.context().operator_named("pt2c::fill_diagonal_functional");
  if (node.op->name == "aten::fused_moving_avg_obs_fake_quant") {
    mutation.functional = &graph.context().operator_named("pt2c::observe_and_round");
    if (is_idle_observer(node, graph)) mutation.written.clear();
  }
  if (mutation.functional != nullptr && mutation.args.size() + 1 == node.args.size())
    compute_in_dtype_of_out(mutation, graph);
  mutation.returns_written = !signature.results.empty() && signature.results[0].is_mutated;
  // Later nodes use the result of an operator that changes only sizes and strides: it is a view.
  if (node.op->has_tag("inplace_view")) {
    mutation.written.clear();
    mutation.returns_written = false;
  }
  return mutation;
}

std::vector<bool> written_values(const Graph& graph) {
  std::vector<bool> written(graph.value_count());
  std::vector<const Node*> nodes;
  bool any_write = false;
  graph.for_each_node([&](const Node& node) {
    nodes.push_back(&node);
    const std::optional<Mutation> mutation = mutation_of(node, graph);
    if (!mutation) return;
    for (const ValueId id : mutation->written) any_write = written[id.index] = true;
  });
  if (!any_write) return written;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    const Node& node = **at;
    const auto is_written = [&](ValueId id) { return id && written[id.index]; };
    if (std::none_of(node.results.begin(), node.results.end(), is_written)) continue;
    const Aliasing aliasing = aliasing_of(node, graph);
    if (aliasing == Aliasing::Unproved)
      for_each_value(node.args, [&](ValueId id) { written[id.index] = true; });
    if (aliasing != Aliasing::View) continue;
    for (const ValueId result : node.results) {
      if (!is_written(result)) continue;
      if (const ValueId base = viewed_by(node, result)) written[base.index] = true;
    }
  }
  return written;
}

}  // namespace pt2c
