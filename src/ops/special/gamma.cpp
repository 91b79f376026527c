// The logarithm of the gamma function, and its derivatives. Each steps up to where Stirling's
// series holds, and reflects negative arguments.

#include <array>

#include "ops/special/numerics.h"

namespace pt2c {
namespace {

constexpr std::array kBernoulliNumbers{1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                       5.0 / 66, -691.0 / 2730, 7.0 / 6};

/// The sum of `weight(n) * B(n) / x ** (n - 2)` for n = 2, 4, ..., with Bernoulli numbers B.
Tensor bernoulli_series(Tensor x, const std::function<double(double)>& weight) {
  std::vector<double> coefficients(kBernoulliNumbers.begin(), kBernoulliNumbers.end());
  double order = 0;
  for (double& coefficient : coefficients) coefficient *= weight(order += 2);
  return polynomial(reciprocal(x * x), coefficients);
}

Tensor is_pole(Tensor x) { return (x <= 0) & (floor(x) == x); }

/// Pi times the distance to the nearest integer, in which no digit of a large `x` is lost.
Tensor phase(Tensor x) { return (x - round(x)) * M_PI; }

Tensor positive_lgamma(Tensor x) {
  const Tensor is_small = x < kStirlingFrom;
  const Tensor z = where(is_small, x + kStirlingFrom, x);
  const Tensor steps = sum_over_steps(x, kStirlingFrom, 1, log);
  return (z - 0.5) * (log(z) - 1) + (std::log(2 * M_PI) - 1) / 2 + stirling_error(z) -
         where(is_small, steps, 0);
}

Tensor lgamma(Tensor x) {
  const Tensor upper = positive_lgamma(where(x < 0, 1 - x, x));
  const Tensor reflected = std::log(M_PI) - log(abs(sin(phase(x)))) - upper;
  return where(is_pole(x), INFINITY, where((x == 1) | (x == 2), 0, where(x < 0, reflected, upper)));
}

Tensor positive_digamma(Tensor x) {
  const Tensor z = x + kStirlingFrom;
  const Tensor series = bernoulli_series(z, [](double order) { return 1 / order; });
  // The first step stands apart, since adding 0 to x would lose the sign of a zero.
  return log(z) - (0.5 + series / z) / z - reciprocal(x) -
         sum_over_steps(x + 1, kStirlingFrom - 1, 1, reciprocal);
}

Tensor digamma(Tensor x) {
  const Tensor upper = positive_digamma(where(x < 0, 1 - x, x));
  const Tensor reflected = upper - cos(phase(x)) / sin(phase(x)) * M_PI;
  return where(x < 0, where(is_pole(x), NAN, reflected), upper);
}

/// The sum of `(x + k) ** -power` over all natural `k`, for positive `x`, by Euler and Maclaurin.
Tensor hurwitz_zeta(int64_t power, Tensor x) {
  const int64_t steps = kStirlingFrom + power;
  const auto s = static_cast<double>(power);
  const Tensor z = x + steps;
  const Tensor series = bernoulli_series(z, [s](double order) {
    return std::exp(std::lgamma(s + order - 1) - std::lgamma(s) - std::lgamma(order + 1));
  });
  return sum_over_steps(x, steps, 1, [s](Tensor term) { return pow(term, -s); }) +
         pow(z, 1 - s) * (1 / (s - 1) + (0.5 + series / z) / z);
}

/// The same for powers that vary, each with a series of its own.
Tensor varying_zeta(Tensor power, Tensor x) {
  constexpr int kSteps = 12;
  const Tensor z = x + kSteps;
  Tensor series = 1 / (power - 1) + 0.5 / z;
  Tensor factor = power / (z * z * 2);
  double order = 2;
  for (const double number : kBernoulliNumbers) {
    series = series + factor * number;
    factor =
        factor * (power + (order - 1)) * (power + order) / (z * z * ((order + 1) * (order + 2)));
    order += 2;
  }
  const Tensor first = pow(z, 1 - power);
  const Tensor steps = pow(unsqueeze(x, -1) + cast(iota(kSteps), x.dtype()), unsqueeze(-power, -1));
  return sum(steps, {-1}) + where(first == 0, 0, first * series);
}

Tensor zeta(Tensor given_power, Tensor given) {
  const DType dtype = promoted_type({given_power, given}, Promote::IntToFloat);
  const Tensor power = cast(cast(given_power, dtype), DType::Float64);
  const Tensor x = cast(cast(given, dtype), DType::Float64);
  const auto sum_from = [&](Tensor start) { return varying_zeta(power, start); };
  // Below zero, a power must be whole, and the terms split into those of either sign.
  const Tensor sign =
      where(floor(power) == power, 1 - cast(fmod(power, 2), DType::Float64) * 2, NAN);
  const Tensor negative_terms = (sum_from(ceil(x) - x) - sum_from(1 - x)) * sign;
  const Tensor total = sum_from(where(x < 0, x - floor(x), x)) + where(x < 0, negative_terms, 0);
  const Tensor regular = where(is_pole(x), INFINITY, where(isinf(x) | isinf(power), NAN, total));
  return cast(where(power == 1, INFINITY, where(power < 1, NAN, regular)), dtype);
}

/// PyTorch rounds the angle to the dtype, which leaves large finite values at the poles.
Tensor trigamma(Tensor x) {
  const Tensor wide = cast(x, DType::Float64);
  const Tensor upper = hurwitz_zeta(2, where(x < 0.5, 1 - wide, wide));
  const Tensor whole = where(abs(wide) < kMostHalfTurns, round(wide), 0);
  const Tensor sine = sin(less_half_turns(cast(x * M_PI, DType::Float64), whole));
  return where(x < 0.5, M_PI * M_PI / (sine * sine) - upper, upper);
}

Tensor higher_polygamma(int64_t order, Tensor x) {
  const auto zeta = [order](Tensor z) { return hurwitz_zeta(order + 1, z); };
  const double sign = order % 2 == 0 ? -1 : 1;
  // Below zero, the terms split into those of either sign.
  const Tensor first_positive = where(x < 0, x - floor(x), x);
  const Tensor negative_terms = (zeta(ceil(x) - x) - zeta(1 - x)) * sign;
  const Tensor total = zeta(first_positive) + where(x < 0, negative_terms, 0);
  // PyTorch gives NaN for infinity, where the limit is zero.
  return where(is_pole(x), INFINITY, where(isinf(x), NAN, total)) *
         (sign * std::tgamma(static_cast<double>(order) + 1));
}

Tensor polygamma(int64_t order, Tensor x) {
  if (order == 0) return call("aten::digamma", {x});
  const DType dtype = float_type(x.dtype());
  const double factorial = std::tgamma(static_cast<double>(order) + 1);
  require(order > 0 && factorial <= float_limits(compute_type(dtype)).largest,
          "the factorial of its order is out of range");
  if (order == 1) return cast(trigamma(cast(x, compute_type(dtype))), dtype);
  return cast(higher_polygamma(order, cast(x, DType::Float64)), dtype);
}

Tensor mvlgamma(Tensor x, int64_t count) {
  const auto term = [](Tensor z) { return call("aten::lgamma", {z}); };
  const auto p = static_cast<double>(count);
  return sum_over_steps(x, count, -0.5, term) + p * (p - 1) / 4 * std::log(M_PI);
}

}  // namespace

Tensor stirling_error(Tensor x) {
  return bernoulli_series(x, [](double order) { return 1 / (order * (order - 1)); }) / x;
}

void add_special_gamma_rules(RuleSet& rules) {
  add_in_float64(rules, "aten::lgamma", lgamma);
  add_in_float64(rules, "aten::digamma", digamma);
  rules.add("aten::polygamma", polygamma);
  for (const std::string_view op :
       {"aten::special_zeta", "aten::special_zeta.self_scalar", "aten::special_zeta.other_scalar"})
    rules.add(op, zeta);
  rules.add("aten::mvlgamma", mvlgamma, Promote::OpMath);
}

}  // namespace pt2c
