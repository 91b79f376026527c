#include "verify/aten.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "verify/codes.h"

namespace pt2c {
namespace {

constexpr std::string_view kPermittedFunctions =
    "operator.getitem operator.add operator.sub operator.mul operator.truediv operator.floordiv "
    "operator.mod operator.pow operator.neg operator.abs operator.lshift operator.rshift "
    "operator.eq operator.ne operator.lt operator.le operator.gt operator.ge operator.and_ "
    "operator.or_ operator.not_ math.ceil math.floor math.trunc builtins.round torch.sym_int "
    "torch.sym_float torch.sym_ite torch.sym_max torch.sym_min torch.sym_not torch.sym_sum "
    "torch.sym_sqrt torch._sym_sqrt "
    "torch.fx.experimental.symbolic_shapes.cast_symbool_to_symint_guardless";

Finding unknown_operator(const Node& node) {
  const std::string_view name = node.op->name;
  const std::string why =
      node.op->domain() == "aten"
          ? fmt::format("pt2c knows the operators of {}", torch_operators().source())
          : "an archive does not hold the schemas of custom operators";
  return {kUnknownOperator,
          fmt::format("{} is an unknown operator", name),
          node.origin,
          {why},
          fmt::format("if it is registered where the model runs, and mutates nothing, pass "
                      "--allow {}",
                      name)};
}

}  // namespace

bool is_assertion(const Operator& op) {
  return op.name.starts_with("aten::_assert_") || op.name.starts_with("aten::sym_constrain_range");
}

bool is_core(const Operator& op) {
  return op.has_tag("core") || op.has_tag("view_copy") ||
         is_one_of(op.name,
                   "aten::_assert_scalar aten::_assert_async.msg aten::sym_constrain_range "
                   "aten::sym_constrain_range_for_size");
}

std::optional<Finding> aten_violation(const Node& node) {
  const Operator& op = *node.op;
  if (op.domain() == "higher_order" || is_one_of(op.name, kPermittedFunctions)) return {};
  if (op.is_builtin()) {
    return Finding{kForbiddenFunction,
                   fmt::format("{} is a Python function, not an operator", op.name),
                   node.origin,
                   {},
                   "express it with PyTorch's operators, or compute it outside the model"};
  }
  if (!op.has_schema()) return unknown_operator(node);
  const std::vector<Parameter>& parameters = op.signature.parameters;
  const auto mutated = std::find_if(parameters.begin(), parameters.end(),
                                    [](const Parameter& each) { return each.is_mutated; });
  if (mutated == parameters.end()) return {};
  return Finding{kNotFunctional,
                 fmt::format("{} is not functional: it writes to `{}`", op.name, mutated->name),
                 node.origin,
                 {},
                 "save `program.run_decompositions({})`, which replaces every write"};
}

std::optional<Finding> core_violation(const Node& node) {
  if (std::optional<Finding> finding = aten_violation(node)) return finding;
  if (!node.op->has_schema() || is_core(*node.op)) return {};
  return Finding{kNotCore,
                 fmt::format("{} is not in Core ATen", node.op->name),
                 node.origin,
                 {},
                 fmt::format("save `program.run_decompositions()`; if it remains and your back end "
                             "has it, pass --allow {}",
                             node.op->name)};
}

}  // namespace pt2c
