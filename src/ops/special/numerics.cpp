#include "ops/special/numerics.h"

namespace pt2c {
namespace {

Tensor vector_like(Tensor x, const std::vector<double>& values) {
  return constant(values, {static_cast<int64_t>(values.size())}, x.dtype());
}

}  // namespace

Tensor polynomial(Tensor x, const std::vector<double>& coefficients) {
  Tensor total = coefficients.back();
  for (size_t i = coefficients.size() - 1; i-- > 0;) total = total * x + coefficients[i];
  return total;
}

/// The trapezoidal rule, whose error on such an integrand falls exponentially with `1 / kStep`.
Tensor gaussian_integral(Tensor x, const std::function<Tensor(Tensor, Tensor)>& f) {
  constexpr double kStep = 0.35;
  constexpr int kPoints = 17;
  std::vector<double> squares;
  std::vector<double> weights;
  for (int i = 0; i < kPoints; ++i) {
    squares.push_back(i * kStep * i * kStep);
    weights.push_back(std::exp(-squares.back()) * (i == 0 ? kStep / 2 : kStep));
  }
  return sum(f(unsqueeze(x, -1), vector_like(x, squares)) * vector_like(x, weights), {x.rank()});
}

Tensor sum_over_steps(Tensor x, int64_t count, double step,
                      const std::function<Tensor(Tensor)>& f) {
  return sum(f(unsqueeze(x, -1) + cast(iota(count), x.dtype()) * step), {x.rank()});
}

/// Pi comes in pieces so short that their multiples are exact.
Tensor less_half_turns(Tensor x, Tensor count) {
  constexpr auto kHead = static_cast<double>(static_cast<float>(M_PI));
  constexpr double kBeyondFloat64 = 1.2246467991473532e-16;
  return x - count * kHead - count * (M_PI - kHead) - count * kBeyondFloat64;
}

void add_in_float64(RuleSet& rules, std::string_view op, Tensor (*function)(Tensor)) {
  const auto widened = [function](Tensor x) {
    return cast(function(cast(x, DType::Float64)), x.dtype());
  };
  rules.add(op, widened, Promote::OpMath);
}

}  // namespace pt2c
