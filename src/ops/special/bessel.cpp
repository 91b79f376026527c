// Bessel functions of orders 0 and 1, and Airy's function, which is one of order 1/3.

#include <numbers>

#include "ops/special/numerics.h"

namespace pt2c {
namespace {

/// Here the power series has lost to cancellation as many digits as Hankel's expansion lacks.
constexpr double kAsymptoticFrom = 13;
constexpr int kSeriesTerms = 32;
constexpr int kAsymptoticTerms = 26;
/// K decays while the terms of its series grow, so an integral takes over early.
constexpr double kIntegralFrom = 2;

/// The sign of `x * x` in a series.
enum Kind : int8_t { kOrdinary = -1, kModified = 1 };

/// `(x/2) ** order` times the sum of `weight(k) * (±x * x / 4) ** k / (k! * (k + order)!)`.
Tensor power_series(Kind kind, int order, Tensor x, const std::function<double(int)>& weight) {
  std::vector<double> coefficients;
  double factor = 1;
  for (int k = 0; k < kSeriesTerms; ++k) {
    coefficients.push_back(factor * weight(k));
    factor *= static_cast<int>(kind) / (4.0 * (k + 1) * (k + 1 + order));
  }
  const Tensor total = polynomial(x * x, coefficients);
  return order == 0 ? total : total * x / 2;
}

/// J or I.
Tensor regular_series(Kind kind, int order, Tensor x) {
  return power_series(kind, order, x, [](int) { return 1.0; });
}

double digamma_after(int count) {
  return count == 0 ? -std::numbers::egamma : digamma_after(count - 1) + 1.0 / count;
}

/// What Y and K have in common.
Tensor logarithmic_series(Kind kind, int order, Tensor x) {
  const auto weight = [order](int k) { return (digamma_after(k) + digamma_after(k + order)) / 2; };
  return log(x / 2) * regular_series(kind, order, x) - power_series(kind, order, x, weight);
}

/// The terms of Hankel's expansion in `1 / x`.
std::vector<double> hankel_coefficients(double order) {
  std::vector<double> coefficients{1};
  for (int k = 1; k < kAsymptoticTerms; ++k) {
    coefficients.push_back(coefficients.back() * (4 * order * order - (2 * k - 1) * (2 * k - 1)) /
                           (8 * k));
  }
  return coefficients;
}

/// The solution of Bessel's equation that tends to `sqrt(2 / (pi * x)) * cos(x - lag)`.
Tensor wave(double order, Tensor x, double lag) {
  const std::vector<double> all = hankel_coefficients(order);
  std::vector<double> even;
  std::vector<double> odd;
  for (size_t k = 0; k < all.size(); ++k) (k % 2 == 0 ? even : odd).push_back(all[k]);
  const Tensor z = -1 / (x * x);
  return (polynomial(z, even) * cos(x - lag) - polynomial(z, odd) / x * sin(x - lag)) *
         sqrt(M_2_PI / x);
}

/// Extends a function of `abs(x)` as an even or an odd one.
Tensor with_parity(int order, Tensor y, Tensor x) { return order == 0 ? y : where(x < 0, -y, y); }

template <int kOrder>
Tensor bessel_j(Tensor x) {
  const Tensor far = with_parity(kOrder, wave(kOrder, abs(x), (2 * kOrder + 1) * M_PI_4), x);
  return where(abs(x) >= kAsymptoticFrom, far, regular_series(kOrdinary, kOrder, x));
}

template <int kOrder>
Tensor bessel_y(Tensor x) {
  const Tensor series = logarithmic_series(kOrdinary, kOrder, x);
  const Tensor near = (kOrder == 0 ? series : series - 1 / x) * M_2_PI;
  const Tensor far = wave(kOrder, x, (2 * kOrder + 3) * M_PI_4);
  return where(x == 0, -INFINITY, where(x < kAsymptoticFrom, near, far));
}

/// `exp(-abs(x)) * I(x)`.
template <int kOrder>
Tensor scaled_bessel_i(Tensor x) {
  const Tensor size = abs(x);
  const Tensor far = polynomial(-1 / size, hankel_coefficients(kOrder)) / sqrt(size * (2 * M_PI));
  return where(size >= kAsymptoticFrom, with_parity(kOrder, far, x),
               regular_series(kModified, kOrder, x) * exp(-size));
}

Tensor bessel_i0(Tensor x) { return call("aten::special_i0e", {x}) * exp(abs(x)); }

Tensor bessel_i1(Tensor x) { return call("aten::special_i1e", {x}) * exp(abs(x)); }

/// `exp(x) * K(x)`: the integral of `exp(x - x * cosh(t)) * cosh(order * t)`, in the variable `u`
/// for which the exponent is `-u * u`.
Tensor scaled_k_integral(double order, Tensor x) {
  return gaussian_integral(x, [order](Tensor z, Tensor square) {
    const Tensor ratio = square / z;
    const Tensor growth = pow(ratio + 1 + sqrt(ratio * (ratio + 2)), order);
    return (growth + 1 / growth) / sqrt(z * 2 + square);
  });
}

template <int kOrder>
Tensor scaled_bessel_k(Tensor x) {
  const Tensor series = logarithmic_series(kModified, kOrder, x);
  const Tensor near = (kOrder == 0 ? -series : series + 1 / x) * exp(x);
  return where(x == 0, INFINITY, where(x < kIntegralFrom, near, scaled_k_integral(kOrder, x)));
}

template <int kOrder>
Tensor bessel_k(Tensor x) {
  return scaled_bessel_k<kOrder>(x) * exp(-x);
}

Tensor spherical_bessel_j0(Tensor x) { return where(x == 0, 1, where(isinf(x), 0, sin(x) / x)); }

/// The solution of `y'' = x * y` that begins with `x ** first`, divided by that term.
Tensor airy_series(int first, Tensor x) {
  std::vector<double> coefficients{1};
  for (int power = first + 3; coefficients.size() < kSeriesTerms; power += 3)
    coefficients.push_back(coefficients.back() / (power * (power - 1)));
  return polynomial(x * x * x, coefficients);
}

Tensor airy_ai(Tensor x) {
  const double value_at_zero = 1 / (std::cbrt(9.0) * std::tgamma(2.0 / 3));
  const double slope_at_zero = -1 / (std::cbrt(3.0) * std::tgamma(1.0 / 3));
  const Tensor near = airy_series(0, x) * value_at_zero + airy_series(1, x) * x * slope_at_zero;
  const Tensor root = sqrt(abs(x) / 3);
  const Tensor zeta = abs(x) * sqrt(abs(x)) * (2.0 / 3);
  const Tensor decaying = root / M_PI * scaled_k_integral(1.0 / 3, zeta) * exp(-zeta);
  const Tensor oscillating = root * wave(1.0 / 3, zeta, M_PI_4);
  return where(x > 0, where(zeta < kIntegralFrom, near, decaying),
               where(zeta < kAsymptoticFrom, near, oscillating));
}

}  // namespace

void add_special_bessel_rules(RuleSet& rules) {
  add_in_float64(rules, "aten::special_bessel_j0", bessel_j<0>);
  add_in_float64(rules, "aten::special_bessel_j1", bessel_j<1>);
  add_in_float64(rules, "aten::special_bessel_y0", bessel_y<0>);
  add_in_float64(rules, "aten::special_bessel_y1", bessel_y<1>);
  add_in_float64(rules, "aten::special_i0e", scaled_bessel_i<0>);
  add_in_float64(rules, "aten::special_i1e", scaled_bessel_i<1>);
  rules.add("aten::i0", bessel_i0, Promote::OpMath);
  rules.add("aten::special_i1", bessel_i1, Promote::OpMath);
  add_in_float64(rules, "aten::special_scaled_modified_bessel_k0", scaled_bessel_k<0>);
  add_in_float64(rules, "aten::special_scaled_modified_bessel_k1", scaled_bessel_k<1>);
  add_in_float64(rules, "aten::special_modified_bessel_k0", bessel_k<0>);
  add_in_float64(rules, "aten::special_modified_bessel_k1", bessel_k<1>);
  rules.add("aten::special_spherical_bessel_j0", spherical_bessel_j0, Promote::OpMath);
  add_in_float64(rules, "aten::special_airy_ai", airy_ai);
}

}  // namespace pt2c
