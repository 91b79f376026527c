// A check stays a node in Edge, and becomes a jump when the program is emitted.

#include "ops/core/check.h"

#include <array>

#include "formats/executorch/edge/op.h"
#include "formats/executorch/edge/scalars.h"
#include "ir/builder.h"
#include "ops/core/control.h"

namespace pt2c::edge {
namespace {

Arg integer(const Arg& x) { return runtime_scalar(Tensor(x.value())); }

/// Prim operators compare sizes, so that no kernel is needed. Else the jump reads the tensor.
Arg as_runtime_bool(Tensor condition) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kComparisons{
      {{"aten::eq.Tensor", "executorch_prim::eq.Scalar"},
       {"aten::le.Tensor", "executorch_prim::le.Scalar"},
       {"aten::lt.Tensor", "executorch_prim::lt.Scalar"}}};
  for (const auto& [op, prim_op] : kComparisons) {
    const Args* operands = made_by(op, condition);
    if (operands == nullptr || Tensor((*operands)[0].value()).dtype() != DType::Int64) continue;
    return prim(prim_op, {integer((*operands)[0]), integer((*operands)[1])}, DType::Bool);
  }
  if (const Args* negated = made_by("aten::logical_not", condition)) {
    const Tensor opposite(as_runtime_bool(Tensor((*negated)[0].value())).value());
    if (opposite.is_number())
      return prim("executorch_prim::eq.Scalar", {opposite, false}, DType::Bool);
  }
  return condition;
}

Tensors keep_check(Tensor condition, std::string_view message) {
  return Builder::current().emit({&current_operator(), {as_runtime_bool(condition), message}}, {});
}

/// Of a dynamic input, the runtime checks only the rank and the number of elements.
Tensor given_size(Tensor input, int64_t axis) {
  Builder& builder = Builder::current();
  const Operator& op = builder.context().operator_named("aten::scalar_tensor");
  Args args{prim("aten::sym_size.int", {input, axis}), DType::Int64};
  args.resize(op.signature.parameters.size());
  return builder.emit({&op, std::move(args)}, {{DType::Int64}})[0];
}

/// Along the last axis, `amax` is several times as fast as `isnan`. It aborts on an empty tensor.
Tensor nan_as_maximum(Tensor x) {
  const auto search = [&] {
    return Tensors{reshape(isnan(amax(reshape(x, {1, x.numel()}), {1})), {})};
  };
  if (x.numel().is_static()) return search()[0];
  return branch(Tensor(x.numel()) > 0, search, [] { return Tensors{false}; })[0];
}

}  // namespace

void add_check_rules(RuleSet& rules) {
  rules.add(kCheck, keep_check);
  rules.add(kMeasure, given_size);
  rules.add(kHasNan, nan_as_maximum);
}

}  // namespace pt2c::edge
