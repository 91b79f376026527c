// Hyperbolic functions and inverses, for a target that lacks them in some dtype.

#include "ops/ops.h"
#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

/// Beyond this, `x * x + 1` is `x * x`.
constexpr double kLarge = 1e9;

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

void add_pointwise_inverse_functions_rules(RuleSet& rules) {
  rules.add("aten::asin", asin, Promote::Halves);
  rules.add("aten::acos", acos, Promote::Halves);
  rules.add("aten::sinh", sinh, Promote::Halves);
  rules.add("aten::cosh", cosh, Promote::Halves);
  rules.add("aten::asinh", asinh, Promote::Halves);
  rules.add("aten::acosh", acosh, Promote::Halves);
  rules.add("aten::atanh", atanh, Promote::Halves);
}

}  // namespace pt2c
