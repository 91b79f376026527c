// Complex operators that mix the real and the imaginary part.

#include "ops/complex/pairs.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

struct Parts {
  Tensor real;
  Tensor imaginary;
};

Parts parts_of(Tensor z) { return {real_part(z), imaginary_part(z)}; }

Tensor times_i(Tensor z) { return from_parts(-imaginary_part(z), real_part(z)); }

Tensor over_i(Tensor z) { return from_parts(imaginary_part(z), -real_part(z)); }

/// `times` is any bilinear product of real tensors.
template <Tensor (*times)(Tensor, Tensor)>
Tensor multiply(Tensor z, Tensor w) {
  const auto [a, b] = parts_of(z);
  const auto [c, d] = parts_of(w);
  return from_parts(times(a, c) - times(b, d), times(a, d) + times(b, c));
}

/// The divisor is scaled by its larger part, so that no square overflows.
Tensor divide(Tensor z, Tensor w) {
  const auto [a, b] = parts_of(z);
  const auto [c, d] = parts_of(w);
  const Tensor is_wide = abs(c) >= abs(d);
  const Tensor p = where(is_wide, 1, c / d);
  const Tensor q = where(is_wide, where(c == 0, 0, d / c), 1);
  const Tensor norm = c * p + d * q;
  return from_parts((a * p + b * q) / norm, (b * p - a * q) / norm);
}

Tensor magnitude(Tensor z) { return call("aten::hypot", {real_part(z), imaginary_part(z)}); }

Tensor direction(Tensor z) {
  const Tensor length = unsqueeze(abs(z), -1);
  return from_pairs(where(length == 0, 0, to_pairs(z) / length));
}

Tensor exponential(Tensor z) { return from_polar(exp(real_part(z)), imaginary_part(z)); }

Tensor logarithm(Tensor z) { return from_parts(log(abs(z)), call("aten::angle", {z})); }

/// The smaller part comes from a quotient, since a difference would cancel.
Tensor square_root(Tensor z) {
  const auto [x, y] = parts_of(z);
  const Tensor larger = sqrt(abs(z) / 2 + abs(x) / 2);
  const Tensor smaller = where(larger == 0, 0, abs(y) / (larger * 2));
  return from_parts(where(x < 0, smaller, larger),
                    call("aten::copysign.Tensor", {where(x < 0, larger, smaller), y}));
}

Tensor power(Tensor base, Tensor exponent) {
  const Tensor vanishes = (base == 0) & (real_part(exponent) > 0);
  return where(exponent == 0, 1, where(vanishes, 0, exp(exponent * log(base))));
}

Tensor hyperbolic_sine(Tensor z) {
  const auto [x, y] = parts_of(z);
  return from_parts(call("aten::sinh", {x}) * cos(y), call("aten::cosh", {x}) * sin(y));
}

Tensor hyperbolic_cosine(Tensor z) {
  const auto [x, y] = parts_of(z);
  return from_parts(call("aten::cosh", {x}) * cos(y), call("aten::sinh", {x}) * sin(y));
}

/// By the addition theorem, which does not overflow as sinh / cosh does.
Tensor hyperbolic_tangent(Tensor z) {
  const Tensor t = tanh(real_part(z));
  const Tensor u = call("aten::tan", {imaginary_part(z)});
  return from_parts(t, u) / from_parts(1, t * u);
}

Tensor equal(Tensor z, Tensor w) {
  return (real_part(z) == real_part(w)) & (imaginary_part(z) == imaginary_part(w));
}

}  // namespace

void add_complex_arithmetic_rules(RuleSet& rules) {
  const auto add = [&](std::string_view op, auto rule) { rules.add(op, rule).only_complex(); };
  add("aten::mul.Tensor", multiply < operator*>);
  add("aten::matmul", multiply<matmul>);
  add("aten::div.Tensor", divide);
  add("aten::reciprocal", [](Tensor z) { return 1 / z; });
  add("aten::abs", magnitude);
  add("aten::sgn", direction);
  add("aten::exp", exponential);
  add("aten::log", logarithm);
  add("aten::sqrt", square_root);
  add("aten::pow.Tensor_Tensor", power);
  add("aten::sigmoid", [](Tensor z) { return 1 / (1 + exp(-z)); });
  add("aten::sinh", hyperbolic_sine);
  add("aten::cosh", hyperbolic_cosine);
  add("aten::tanh", hyperbolic_tangent);
  add("aten::sin", [](Tensor z) { return over_i(hyperbolic_sine(times_i(z))); });
  add("aten::cos", [](Tensor z) { return hyperbolic_cosine(times_i(z)); });
  add("aten::tan", [](Tensor z) { return over_i(hyperbolic_tangent(times_i(z))); });
  add("aten::eq.Tensor", equal);
  add("aten::isnan", [](Tensor z) { return isnan(real_part(z)) | isnan(imaginary_part(z)); });
  add("aten::isinf", [](Tensor z) { return isinf(real_part(z)) | isinf(imaginary_part(z)); });
}

}  // namespace pt2c
