// Sums and products of several operands, signs, and rounding.

#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

Tensor rsub(Tensor a, Tensor b, Scalar alpha) { return call("aten::sub.Tensor", {b, a, alpha}); }

Tensor add_relu(Tensor a, Tensor b, Scalar alpha) {
  return call("aten::relu", {call("aten::add.Tensor", {a, b, alpha})});
}

/// `x + combine(factor * a, b)`, where `factor` has no say in the dtype.
Tensor add_scaled(Tensor x, Tensor a, Tensor b, Scalar factor, Tensor (*combine)(Tensor, Tensor)) {
  const DType dtype = result_type({x, a, b});
  const DType wide = compute_type(dtype);
  return cast(cast(x, wide) + combine(cast(a, wide) * cast(factor, wide), cast(b, wide)), dtype);
}

Tensor addcmul(Tensor x, Tensor a, Tensor b, Scalar factor) {
  return add_scaled(x, a, b, factor, operator*);
}

Tensor addcdiv(Tensor x, Tensor a, Tensor b, Scalar factor) {
  return add_scaled(x, a, b, factor, operator/);
}

/// Steps from the nearer end, so that weights of 0 and 1 give the ends exactly.
Tensor lerp(Tensor start, Tensor end, Tensor weight) {
  const Tensor is_near_start = abs(weight) < 0.5;
  return where(is_near_start, start, end) +
         where(is_near_start, weight, weight - 1) * (end - start);
}

/// Zero for NaN.
Tensor sign(Tensor x) {
  if (is_bool(x.dtype())) return x;
  return cast(x > 0, x.dtype()) - cast(x < 0, x.dtype());
}

/// The reciprocal tells the two zeros apart. No arithmetic can read the sign of a NaN.
Tensor has_sign_bit(Tensor x) { return (is_floating(x.dtype()) ? x + reciprocal(x) : x) < 0; }

Tensor with_sign_of(Tensor x, Tensor source) {
  return abs(x) * where(signbit(source), cast(-1, x.dtype()), 1);
}

Tensor round_toward_zero(Tensor x) {
  return is_floating(x.dtype()) ? where(x > 0, floor(x), ceil(x)) : x;
}

Tensor round_to_decimals(Tensor x, int64_t decimals) {
  if (decimals == 0) return round(x);
  require(is_floating(x.dtype()), "only floats round to decimals");
  const double scale = std::pow(10.0, std::fabs(static_cast<double>(decimals)));
  return decimals < 0 ? round(x / scale) * scale : round(x * scale) / scale;
}

}  // namespace

void add_pointwise_arithmetic_rules(RuleSet& rules) {
  rules.add("aten::rsub.Tensor", rsub).also_complex();
  rules.add("aten::rsub.Scalar", rsub).also_complex();
  rules.add("aten::_add_relu.Tensor", add_relu);
  rules.add("aten::_add_relu.Scalar", add_relu);
  rules.add("aten::addcmul", addcmul).also_complex();
  rules.add("aten::addcdiv", addcdiv).also_complex();
  rules.add("aten::lerp.Tensor", lerp, Promote::CommonHalves).also_complex();
  rules.add("aten::lerp.Scalar", lerp, Promote::CommonHalves).also_complex();
  rules.add("aten::deg2rad", [](Tensor x) { return x * (M_PI / 180); });
  rules.add("aten::rad2deg", [](Tensor x) { return x * (180 / M_PI); });
  rules.add("aten::positive", [](Tensor x) { return x; }).also_complex();

  rules.add("aten::sign", sign);
  rules.add("aten::sgn", [](Tensor x) { return call("aten::sign", {x}); });
  rules.add("aten::signbit", has_sign_bit);
  rules.add("aten::copysign.Tensor", with_sign_of, Promote::IntToFloat);

  rules.add("aten::trunc", round_toward_zero);
  rules.add("aten::frac", [](Tensor x) { return x - trunc(x); });
  rules.add("aten::round.decimals", round_to_decimals, Promote::Halves);
}

}  // namespace pt2c
