#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

/// `a / b` for magnitudes, where two zeros give 0 and two infinities 1.
Tensor slope(Tensor a, Tensor b) { return where(a == b, cast(a > 0, a.dtype()), a / b); }

Tensor atan2(Tensor y, Tensor x) {
  const Tensor acute = atan(slope(abs(y), abs(x)));
  return copysign(where(signbit(x), M_PI - acute, acute), y);
}

/// Scaled by the longer side, so that no square overflows. Infinity wins over NaN.
Tensor hypot(Tensor a, Tensor b) {
  const Tensor longer = maximum(abs(a), abs(b));
  const Tensor ratio = slope(minimum(abs(a), abs(b)), longer);
  return where(isinf(a) | isinf(b), INFINITY, longer * sqrt(ratio * ratio + 1));
}

Tensor sinc(Tensor x) { return where(x == 0, 1, sin(x * M_PI) / (x * M_PI)); }

}  // namespace

void add_pointwise_trigonometry_rules(RuleSet& rules) {
  rules.add("aten::atan2", atan2, Promote::OpMath);
  rules.add("aten::hypot", hypot, Promote::OpMath);
  rules.add("aten::sinc", sinc, Promote::OpMath);
}

}  // namespace pt2c
