// The regularised incomplete gamma functions: P(a, x) below x, and Q(a, x) = 1 - P(a, x) above it.

#include "ops/core/control.h"
#include "ops/special/numerics.h"

namespace pt2c {
namespace {

constexpr double kConverged = 1e-14;
/// The loops take some `sqrt(a)` steps. From here on, the normal approximation has 9 digits.
constexpr double kNormalFrom = 1e7;

Tensor exceeds_anywhere(Tensor change) { return any(flatten(abs(change) > kConverged), {0}); }

/// `x ** a * exp(-x) / gamma(a)`. For large `a`, the terms that nearly cancel are taken together.
Tensor density(Tensor a, Tensor x) {
  const Tensor excess = (x - a) / a;
  const Tensor log_ratio = where(excess < -0.5, log(x / a), log1p(excess));
  const Tensor large = a * (log_ratio - excess) + log(a / (2 * M_PI)) / 2 - stirling_error(a);
  return exp(where(a < kStirlingFrom, a * log(x) - x - call("aten::lgamma", {a}), large));
}

/// P over the density, for `x < a + 1`.
Tensor lower_series(Tensor a, Tensor x) {
  const auto is_open = [](const Tensors& state) { return exceeds_anywhere(state[1]); };
  const auto step = [x](const Tensors& state) -> Tensors {
    const Tensor divisor = state[2] + 1;
    const Tensor term = state[1] * x / divisor;
    return {state[0] + term, term, divisor};
  };
  return loop_while({full_like(a, 1), full_like(a, 1), a}, is_open, step)[0] / a;
}

/// Q over the density, for `x >= a + 1`: Legendre's continued fraction, by Lentz's method.
Tensor upper_fraction(Tensor a, Tensor x) {
  enum : uint8_t { kValue, kNumeratorRatio, kDenominatorRatio, kDepth };
  const auto is_open = [](const Tensors& state) {
    return exceeds_anywhere(state[kNumeratorRatio] / state[kDenominatorRatio] - 1);
  };
  const Tensor first = x - a + 1;
  const auto step = [a, first](const Tensors& state) -> Tensors {
    const Tensor depth = state[kDepth] + 1;
    const auto next = [&](Tensor ratio) { return first + depth * 2 + depth * (a - depth) / ratio; };
    const Tensor above = next(state[kNumeratorRatio]);
    const Tensor below = next(state[kDenominatorRatio]);
    return {state[kValue] * (above / below), above, below, depth};
  };
  return loop_while({reciprocal(first), full_like(a, INFINITY), first, cast(0, a.dtype())}, is_open,
                    step)[kValue];
}

/// The normal deviate at which Wilson and Hilferty's approximation has the same P.
Tensor deviate(Tensor a, Tensor x) {
  return (expm1(log1p((x - a) / a) / 3) + reciprocal(a * 9)) * sqrt(a * 9);
}

Tensor incomplete_gamma(Tensor a, Tensor x, bool is_upper) {
  const auto from_lower = [is_upper](Tensor p) { return is_upper ? 1 - p : p; };
  const auto from_upper = [is_upper](Tensor q) { return is_upper ? q : 1 - q; };
  // Elements that a loop is not for get values on which it ends at once.
  const Tensor is_moderate = (a > 0) & (a < kNormalFrom) & (x > 0);
  const Tensor is_low = is_moderate & (x < a + 1);
  const Tensor is_high = is_moderate & (x >= a + 1);
  const Tensor p = density(a, x) * lower_series(where(is_low, a, 1), where(is_low, x, 0));
  const Tensor q = density(a, x) * upper_fraction(where(is_high, a, 1), where(is_high, x, 2));
  const Tensor normal = call("aten::erfc", {deviate(a, x) * (is_upper ? M_SQRT1_2 : -M_SQRT1_2)});
  Tensor y = where(is_low, from_lower(p), where(is_high, from_upper(q), normal / 2));

  // Each of these limits overrides those before it.
  y = where(isinf(x), from_lower(1), y);
  y = where(isinf(a), where(isinf(x), NAN, from_lower(0)), y);
  y = where(x == 0, from_lower(0), y);
  y = where(a == 0, where(x > 0, from_lower(1), NAN), y);
  return where((a < 0) | (x < 0), NAN, y);
}

}  // namespace

void add_special_incomplete_gamma_rules(RuleSet& rules) {
  for (const bool is_upper : {false, true}) {
    const auto widened = [is_upper](Tensor a, Tensor x) {
      return cast(incomplete_gamma(cast(a, DType::Float64), cast(x, DType::Float64), is_upper),
                  a.dtype());
    };
    rules.add(is_upper ? "aten::igammac" : "aten::igamma", widened, Promote::OpMath);
  }
}

}  // namespace pt2c
