// Float64 at full precision, where ONNX Runtime has only float32 or cuts corners.

#include "formats/onnx/op.h"
#include "lowering/narrowing.h"
#include "ops/special/numerics.h"

namespace pt2c::onnx {
namespace {

/// ONNX Runtime's Cos is not exact enough near its zeros to divide by, so the angle is reduced.
Tensor tan(Tensor x) {
  const Tensor quarters = where(abs(x) < kMostHalfTurns, round(x * M_2_PI), 0);
  const Tensor rest = less_half_turns(x, quarters / 2);
  return where(abs(fmod(quarters, 2)) > 0, -cos(rest) / sin(rest), sin(rest) / cos(rest));
}

/// Corrects the float32 angle by the tangent of its error, which triples the correct digits.
Tensor arctangent(Tensor x) {
  constexpr double kVertical = 1e30;
  const Tensor slope = clamp(x, -kVertical, kVertical);
  const Tensor guess = cast(atan(cast(slope, DType::Float32)), DType::Float64);
  return guess - (sin(guess) - slope * cos(guess)) / (cos(guess) + slope * sin(guess));
}

}  // namespace

void add_float64_rules(RuleSet& rules) {
  constexpr DTypeSet kFloat64 = {DType::Float64};
  rules.add("aten::erf", erf_by_series).only(kFloat64);
  rules.add("aten::tan", tan).only(kFloat64);
  rules.add("aten::atan", arctangent).only(kFloat64);
  add_narrowing_rules(rules);
}

}  // namespace pt2c::onnx
