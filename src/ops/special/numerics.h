#pragma once

// What the special functions are built from. They compute in float64, whatever their dtype, from
// series and integrals whose coefficients follow from short formulas. They hold about 11 digits.

#include <functional>

#include "ops/pointwise/functions.h"

namespace pt2c {

/// `coefficients[0] + coefficients[1] * x + ...`, with two coefficients at least.
Tensor polynomial(Tensor x, const std::vector<double>& coefficients);

/// The integral of `exp(-u * u) * f(x, u * u)` over positive `u`, for each element of `x`. `f` must
/// have no singularity within 2 of the real axis of `u`.
Tensor gaussian_integral(Tensor x, const std::function<Tensor(Tensor, Tensor)>& f);

/// The sum of `f(x + k * step)` for `k` from 0 up to, not including, `count`.
Tensor sum_over_steps(Tensor x, int64_t count, double step, const std::function<Tensor(Tensor)>& f);

/// `x - count * pi` in float64, with all its digits even where the two nearly cancel. `count` is a
/// multiple of a half, and smaller than kMostHalfTurns.
Tensor less_half_turns(Tensor x, Tensor count);
inline constexpr double kMostHalfTurns = 0x1p22;

/// Registers a function of float64 for every real dtype.
void add_in_float64(RuleSet& rules, std::string_view op, Tensor (*function)(Tensor));

/// The error function of float64, for targets that have none.
Tensor erf_by_series(Tensor x);

/// `lgamma(x)` less Stirling's formula, for `x` of at least kStirlingFrom.
Tensor stirling_error(Tensor x);
inline constexpr int kStirlingFrom = 10;

}  // namespace pt2c
