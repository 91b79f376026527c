#pragma once

// Elementwise composites that other formulas are written with. Each goes through the dispatcher, so
// a target that has the operator keeps it whole.

#include "ops/ops.h"

namespace pt2c {

inline Tensor log1p(Tensor x) { return call("aten::log1p", {x}); }
inline Tensor expm1(Tensor x) { return call("aten::expm1", {x}); }
inline Tensor atan(Tensor x) { return call("aten::atan", {x}); }
inline Tensor trunc(Tensor x) { return call("aten::trunc", {x}); }
inline Tensor isfinite(Tensor x) { return call("aten::isfinite", {x}); }
inline Tensor signbit(Tensor x) { return call("aten::signbit", {x}); }
inline Tensor copysign(Tensor x, Tensor sign) { return call("aten::copysign.Tensor", {x, sign}); }
inline Tensor floor_div(Tensor a, Tensor b) { return call("aten::floor_divide", {a, b}); }
/// Has the sign of `b`.
inline Tensor remainder(Tensor a, Tensor b) { return call("aten::remainder.Tensor", {a, b}); }
inline Tensor clamp(Tensor x, std::optional<Scalar> low, std::optional<Scalar> high) {
  return call("aten::clamp", {x, low, high});
}

}  // namespace pt2c
