#include "ops/float8.h"

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor round_to_float8(Tensor x, DType dtype) {
  const bool has_range = dtype == DType::Float8E5M2 || dtype == DType::Float8E5M2FNUZ;
  const bool has_one_zero = dtype == DType::Float8E4M3FNUZ || dtype == DType::Float8E5M2FNUZ;
  const double largest = has_range ? 57344 : has_one_zero ? 240 : 448;
  x = cast(x, DType::Float32);
  // The power of two below `x`, or else the smallest normal number.
  Tensor unit = full({}, std::ldexp(has_one_zero ? 0.5 : 1, has_range ? -14 : -6), x.dtype());
  for (const double factor : {0x1p16, 0x1p8, 0x1p4, 0x1p2, 0x1p1})
    unit = where(abs(x) >= unit * factor, unit * factor, unit);
  const Tensor step = unit * (has_range ? 0.25 : 0.125);
  const Tensor y = round(x / step) * step;
  if (dtype == DType::Float8E4M3FN) return clamp_between(y, -largest, largest);
  if (has_one_zero) return where(abs(y) > largest, NAN, where(y == 0, 0, y));
  return where(y > largest, INFINITY, where(y < -largest, -INFINITY, y));
}

}  // namespace

void add_float8_rules(RuleSet& rules) { rules.add(kRoundToFloat8, round_to_float8); }

}  // namespace pt2c
