#pragma once

#include "ir/tensor.h"

namespace pt2c::onnx {

/// Whether `x` is what a convolution gave, perhaps normalised, activated, joined or pooled since.
bool is_feature_map(Tensor x, int steps_left = 8);

}  // namespace pt2c::onnx
