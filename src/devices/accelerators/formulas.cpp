// Operators that some devices lack, in terms of those that they have.

#include "devices/accelerators/rules.h"
#include "devices/accelerators/table.h"
#include "ops/special/numerics.h"

namespace pt2c::accelerators {
namespace {

/// The inverse hyperbolic tangent of the error function, as a minimax fit. The tangent of that is
/// within 1e-7 of its value.
Tensor erf_exponent(Tensor x) {
  const Tensor z = clamp(x, -4, 4);
  return z * polynomial(z * z, {1.1283792743569736, 0.1027690546837457, -1.918266728312152e-4,
                                -6.197897998063036e-4, 8.763995730883337e-5, -5.669043103791183e-6,
                                1.4189460889602046e-7});
}

MaybeTensor power(Tensor base, Tensor exponent) {
  const double n = exponent.rank() == 0 ? known_value(exponent).value_or(NAN) : NAN;
  if (n == 0.5) return sqrt(base);
  if (n < 0 && n >= -8 && 2 * n == std::round(2 * n)) return 1 / pow(base, -n);
  if (n >= 2 && n <= 8 && n == std::round(n)) return (n == 2 ? base : pow(base, n - 1)) * base;
  const bool has_logarithm = facts_of(base).low > 0 || (!std::isnan(n) && n != std::round(n));
  return has_logarithm && !device_has("POW") ? exp(log(base) * exponent) : MaybeTensor();
}

}  // namespace

void add_erf_rules(RuleSet& rules) {
  rules.add("aten::erf", [](Tensor x) { return tanh(erf_exponent(x)); }).only({DType::Float32});
  rules.add("aten::isinf", [](Tensor x) { return abs(x) == INFINITY; }).only({DType::Float32});
}

void add_power_rules(RuleSet& rules) {
  rules.add("aten::pow.Tensor_Tensor", power).only({DType::Float32});
}

void add_logic_rules(RuleSet& rules) {
  rules.add("aten::logical_or", [](Tensor a, Tensor b) { return !((!a) & (!b)); });
  rules.add("aten::logical_xor", [](Tensor a, Tensor b) { return (a | b) & !(a & b); });
  rules.add("aten::isnan", [](Tensor x) { return x != x; }).only({DType::Float32});
  rules.add("aten::isinf", [](Tensor x) { return abs(x) == INFINITY; }).only({DType::Float32});
}

}  // namespace pt2c::accelerators
