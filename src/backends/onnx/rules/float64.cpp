// Float64 at full precision, where ONNX Runtime has only float32 or cuts corners.

#include "backends/onnx/op.h"
#include "ops/special/numerics.h"
#include "passes/narrowing.h"

namespace pt2c::onnx {
namespace {

/// Beyond this, `x * x + 1` is `x * x`.
constexpr double kLarge = 1e9;

/// ONNX Runtime's Cos is not exact enough near its zeros to divide by, so the angle is reduced.
Tensor tan(Tensor x) {
  const Tensor quarters = where(abs(x) < kMostHalfTurns, round(x * M_2_PI), 0);
  const Tensor rest = less_half_turns(x, quarters / 2);
  return where(abs(fmod(quarters, 2)) > 0, -cos(rest) / sin(rest), sin(rest) / cos(rest));
}

/// Corrects the float32 angle by the tangent of its error, which triples the correct digits.
Tensor arctangent(Tensor x) {
  constexpr double kVertical = 1e30;
  const Tensor slope = clamp(x, -kVertical, kVertical);
  const Tensor guess = cast(atan(cast(slope, DType::Float32)), DType::Float64);
  return guess - (sin(guess) - slope * cos(guess)) / (cos(guess) + slope * sin(guess));
}

Tensor asin(Tensor x) { return atan(x / sqrt((1 - x) * (1 + x))); }

Tensor acos(Tensor x) { return atan(sqrt(1 - x) / sqrt(1 + x)) * 2; }

/// By way of a square root, since `exp(x)` overflows just before its half does.
Tensor cosh(Tensor x) {
  const Tensor root = exp(abs(x) * 0.5);
  return root * 0.5 * root + 0.5 / (root * root);
}

Tensor sinh(Tensor x) { return tanh(x) * cosh(x); }

Tensor asinh(Tensor x) {
  const Tensor size = abs(x);
  const Tensor moderate = log1p(size + x * x / (sqrt(x * x + 1) + 1));
  return copysign(where(size > kLarge, log(size) + M_LN2, moderate), x);
}

Tensor acosh(Tensor x) {
  return where(x > kLarge, log(x) + M_LN2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
}

Tensor atanh(Tensor x) { return (log1p(x) - log1p(-x)) * 0.5; }

}  // namespace

void add_float64_rules(RuleSet& rules) {
  constexpr DTypeSet kFloat64 = {DType::Float64};
  rules.add("aten::erf", erf_by_series).only(kFloat64);
  rules.add("aten::tan", tan).only(kFloat64);
  rules.add("aten::atan", arctangent).only(kFloat64);
  rules.add("aten::asin", asin).only(kFloat64);
  rules.add("aten::acos", acos).only(kFloat64);
  rules.add("aten::sinh", sinh).only(kFloat64);
  rules.add("aten::cosh", cosh).only(kFloat64);
  rules.add("aten::asinh", asinh).only(kFloat64);
  rules.add("aten::acosh", acosh).only(kFloat64);
  rules.add("aten::atanh", atanh).only(kFloat64);
  add_narrowing_rules(rules);
}

}  // namespace pt2c::onnx
