// Operators that test elements or choose among them.

#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

Tensor clamp_to_tensors(Tensor x, MaybeTensor low, MaybeTensor high) {
  if (low) x = maximum(x, *low);
  return high ? minimum(x, *high) : x;
}

/// A bound outside the range of an integer dtype would wrap, so one that binds nothing is dropped.
Tensor clamp_to_scalars(Tensor x, std::optional<Scalar> low, std::optional<Scalar> high) {
  if (is_integer(x.dtype())) {
    if (low && is_exactly(*low < integer_min(x.dtype()), 1)) low.reset();
    if (high && is_exactly(*high > integer_max(x.dtype()), 1)) high.reset();
  }
  return clamp_to_tensors(x, low, high);
}

Tensor masked_fill(Tensor x, Tensor mask, Tensor value) {
  return where(mask, cast(value, x.dtype()), x);
}

Tensor heaviside(Tensor x, Tensor at_zero) {
  return where(x == 0, at_zero, cast(x > 0, x.dtype()));
}

/// `pick(a, b)`, but a NaN yields to the other operand.
Tensor skipping_nan(Tensor (*pick)(Tensor, Tensor), Tensor a, Tensor b) {
  return where(isnan(a), b, where(isnan(b), a, pick(a, b)));
}

Tensor fmax(Tensor a, Tensor b) { return skipping_nan(maximum, a, b); }

Tensor fmin(Tensor a, Tensor b) { return skipping_nan(minimum, a, b); }

Tensor is_finite(Tensor x) { return is_floating(x.dtype()) ? abs(x) < INFINITY : !isinf(x); }

Tensor nan_to_num(Tensor x, std::optional<double> nan, std::optional<double> positive_infinity,
                  std::optional<double> negative_infinity) {
  if (!is_floating(x.dtype())) return x;
  const double largest = float_limits(x.dtype()).largest;
  return where(isnan(x), nan.value_or(0),
               where(x == INFINITY, positive_infinity.value_or(largest),
                     where(x == -INFINITY, negative_infinity.value_or(-largest), x)));
}

Tensor isclose(Tensor a, Tensor b, double relative, double absolute, bool equal_nan) {
  Tensor is_same = a == b;
  if (equal_nan) is_same = is_same | (isnan(a) & isnan(b));
  if (relative == 0 && absolute == 0) return is_same;
  const Tensor reference = cast(b, float_type(b.dtype()));
  const Tensor error = abs(a - reference);
  return is_same | (isfinite(error) & (error <= abs(reference * relative) + absolute));
}

}  // namespace

void add_pointwise_selection_rules(RuleSet& rules) {
  rules.add("aten::clamp", clamp_to_scalars, Promote::Common);
  rules.add("aten::clamp.Tensor", clamp_to_tensors, Promote::Common);
  rules.add("aten::clamp_min", [](Tensor x, Scalar low) { return clamp(x, low, {}); });
  rules.add("aten::clamp_max", [](Tensor x, Scalar high) { return clamp(x, {}, high); });
  rules.add("aten::fmax", fmax, Promote::Common);
  rules.add("aten::fmin", fmin, Promote::Common);
  rules.add("aten::masked_fill.Scalar", masked_fill).also_complex();
  rules.add("aten::masked_fill.Tensor", masked_fill).also_complex();
  rules.add("aten::heaviside", heaviside, Promote::Common);
  rules.add("aten::nan_to_num", nan_to_num);
  rules.add("aten::isfinite", is_finite);
  rules.add("aten::isposinf", [](Tensor x) { return x == INFINITY; });
  rules.add("aten::isneginf", [](Tensor x) { return x == -INFINITY; });
  rules.add("aten::isclose", isclose).also_complex();
}

}  // namespace pt2c
