#pragma once

#include "devices/xnnpack/op.h"

namespace pt2c::xnnpack {

/// The mean of `x` over neighbouring axes, in the shape `result`. `x` is codes if `output` is
/// given.
Tensor averaged(Tensor x, const Ints& axes, const Shape& result, const Quantization& output = {});

}  // namespace pt2c::xnnpack
