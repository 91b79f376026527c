// Operators on the mantissa and the exponent of a float. They compute in float64, where every step
// is exact.

#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

/// `x * 2 ** exponent` for a whole exponent. In three steps, since the power alone may overflow.
Tensor scale_by_power(Tensor x, Tensor exponent) {
  constexpr int kSaturating = 2100;
  exponent = clamp(exponent, -kSaturating, kSaturating);
  const Tensor third = round(exponent / 3);
  return x * pow(2, exponent - third * 2) * pow(2, third) * pow(2, third);
}

/// The `e` for which `2 ** (e - 1) <= |x| < 2 ** e`; zero where there is none.
Tensor exponent_of(Tensor x) {
  const Tensor nearest = round(log(abs(x)) * M_LOG2E);
  return where(isfinite(nearest), nearest + cast(abs(x) >= pow(2, nearest), x.dtype()), 0);
}

Tensor ldexp(Tensor x, Tensor exponent) {
  if (is_floating(x.dtype()) && is_integer_or_bool(exponent.dtype()))
    return cast(scale_by_power(cast(x, DType::Float64), cast(exponent, DType::Float64)), x.dtype());
  return x * pow(cast(2, float_type(x.dtype())), exponent);
}

Tensors frexp(Tensor x) {
  const Tensor wide = cast(x, DType::Float64);
  const Tensor exponent = exponent_of(wide);
  return {cast(scale_by_power(wide, -exponent), x.dtype()), cast(exponent, DType::Int32)};
}

Tensor nextafter(Tensor from, Tensor toward) {
  const FloatLimits limits = float_limits(from.dtype());
  const Tensor x = cast(from, DType::Float64);
  const Tensor goal = cast(toward, DType::Float64);
  const Tensor size = abs(x);
  const Tensor binade = where(x == 0, 0, pow(2, exponent_of(x) - 1));
  const Tensor direction = call("aten::sign", {goal - x});
  // Just below a power of two, floats lie twice as close together.
  const Tensor spanned = where((size == binade) & (direction * x < 0), binade / 2, binade);
  const Tensor next = x + direction * (maximum(spanned, limits.smallest_normal) * limits.epsilon);
  const Tensor moved = where(isinf(x), clamp(x, -limits.largest, limits.largest), next);
  return cast(where(isnan(goal), NAN, where(direction != 0, moved, where(isnan(x), x, goal))),
              from.dtype());
}

}  // namespace

void add_pointwise_float_parts_rules(RuleSet& rules) {
  rules.add("aten::ldexp.Tensor", ldexp);
  rules.add("aten::frexp.Tensor", frexp);
  rules.add("aten::nextafter", nextafter, Promote::Common).only(kFloats);
}

}  // namespace pt2c
