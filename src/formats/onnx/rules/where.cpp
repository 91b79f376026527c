// ONNX Runtime's Where fills what each branch does not give with +0, and then takes from each place
// the one that is not zero. So it loses a -0 of its first branch, and of a second that it repeats.

#include <algorithm>

#include "base/text.h"
#include "formats/onnx/op.h"
#include "ir/builder.h"
#include "ir/facts.h"

namespace pt2c::onnx {
namespace {

bool is_negation(Tensor test) { return made_by("aten::logical_not", test) != nullptr; }

/// Not by a lone Not, which the optimiser would remove by swapping the branches.
Tensor opposite(Tensor test) {
  return is_negation(test) ? !test : Op("And", {!test, !test}).like(test);
}

Tensor plain_where(Tensor test, Tensor a, Tensor b) {
  return Op("Where", {test, a, b}).shaped(broadcast_shape({test, a, b}));
}

/// Exact if `a` holds no -0.
Tensor keeping_second(Tensor test, Tensor a, Tensor b) {
  const Shape shape = broadcast_shape({test, a, b});
  if (!same(broadcast_shape({test, b}), shape)) b = expand(b, shape);
  return plain_where(is_negation(test) ? opposite(!test) : test, a, b);
}

Tensor choose(Tensor test, Tensor a, Tensor b) {
  if (a.dtype() == DType::UInt64)
    return cast(where(test, cast(a, DType::Int64), cast(b, DType::Int64)), DType::UInt64);
  const bool is_first_at_risk = facts_of(a).may_be_negative_zero;
  const bool is_second_at_risk = facts_of(b).may_be_negative_zero;
  if (!is_first_at_risk)
    return is_second_at_risk ? keeping_second(test, a, b) : plain_where(test, a, b);
  if (!is_second_at_risk) return keeping_second(opposite(test), b, a);
  const Tensor one = cast(1, a.dtype());
  return Op("Mul", {keeping_second(opposite(test), one, a), keeping_second(test, one, b)}).result();
}

}  // namespace

void add_where_rules(RuleSet& rules) { rules.add("aten::where.self", choose); }

}  // namespace pt2c::onnx
