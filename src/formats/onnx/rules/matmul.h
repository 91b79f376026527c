#pragma once

#include "formats/onnx/op.h"

namespace pt2c::onnx {

/// ONNX Runtime takes the constant factors around a MatMul out of it, and multiplies them together.
/// Whether `x` is one so far from 1 that this might overflow where the model's own order does not.
bool is_extreme_factor(Tensor x);

}  // namespace pt2c::onnx
