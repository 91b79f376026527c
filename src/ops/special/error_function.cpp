// The error function, its complements and inverses, and the normal distribution.

#include "ops/special/numerics.h"

namespace pt2c {
namespace {

/// Where the power series hands over to the integral.
constexpr double kTailFrom = 2;

Tensor central_erf(Tensor x) {
  constexpr int kTerms = 30;
  std::vector<double> coefficients;
  double factor = M_2_SQRTPI;
  for (int k = 0; k < kTerms; factor /= -++k) coefficients.push_back(factor / (2 * k + 1));
  return x * polynomial(x * x, coefficients);
}

/// `exp(x * x) * erfc(x)` in the upper tail.
Tensor scaled_tail(Tensor x) {
  return gaussian_integral(x, [](Tensor z, Tensor square) { return M_2_PI / (z + square / z); });
}

Tensor tail(Tensor x) { return scaled_tail(x) * exp(-x * x); }

Tensor erfc(Tensor x) {
  const Tensor outer = tail(abs(x));
  return where(abs(x) < kTailFrom, 1 - central_erf(x), where(x < 0, 2 - outer, outer));
}

Tensor erfcx(Tensor x) { return where(x < kTailFrom, exp(x * x) * erfc(x), scaled_tail(abs(x))); }

/// For `x` that is not negative.
Tensor log_erfc(Tensor x) {
  return where(x < kTailFrom, log1p(-central_erf(x)), log(scaled_tail(x)) - x * x);
}

/// The `x` for which `log_erfc(x)` is `goal`. Winitzki's formula gives three digits, and each step
/// of Newton's method doubles them.
Tensor invert_log_erfc(Tensor goal) {
  constexpr double kShape = 0.147;
  constexpr int kSteps = 3;
  const Tensor depth = maximum(-goal - log(2 - exp(goal)), 0);
  const Tensor middle = M_2_PI / kShape - depth / 2;
  Tensor x = sqrt(depth / kShape / (sqrt(middle * middle + depth / kShape) + middle));
  for (int i = 0; i < kSteps; ++i) {
    const Tensor reached = log_erfc(x);
    x = x + (reached - goal) * exp(reached + x * x) / M_2_SQRTPI;
  }
  return where(goal == -INFINITY, INFINITY, x);
}

Tensor erfinv(Tensor x) { return copysign(invert_log_erfc(log1p(-abs(x))), x); }

Tensor ndtr(Tensor x) { return (erf(x * M_SQRT1_2) + 1) * 0.5; }

Tensor log_ndtr(Tensor x) {
  const Tensor outer = log_erfc(abs(x) * M_SQRT1_2) - M_LN2;
  return where(x < 0, outer, log1p(-exp(outer)));
}

Tensor ndtri(Tensor p) {
  return copysign(invert_log_erfc(log(minimum(p, 1 - p) * 2)) * M_SQRT2, p - 0.5);
}

}  // namespace

Tensor erf_by_series(Tensor x) {
  return where(abs(x) >= kTailFrom, copysign(1 - tail(abs(x)), x), central_erf(x));
}

void add_special_error_function_rules(RuleSet& rules) {
  add_in_float64(rules, "aten::erfc", erfc);
  add_in_float64(rules, "aten::erfinv", erfinv);
  add_in_float64(rules, "aten::special_erfcx", erfcx);
  add_in_float64(rules, "aten::special_log_ndtr", log_ndtr);
  add_in_float64(rules, "aten::special_ndtri", ndtri);
  rules.add("aten::special_ndtr", ndtr, Promote::OpMath);
}

}  // namespace pt2c
