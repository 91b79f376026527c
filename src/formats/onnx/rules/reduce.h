#pragma once

#include "formats/onnx/op.h"

namespace pt2c::onnx {

/// One node of a type such as ReduceMax. `axes` count from the start.
Tensor reduce(std::string_view type, Tensor x, const Ints& axes, bool keep_axes);

}  // namespace pt2c::onnx
