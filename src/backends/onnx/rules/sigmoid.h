#pragma once

#include "backends/onnx/op.h"

namespace pt2c::onnx {

/// For the operand of what magnifies small numbers, such as a logarithm or a quotient: `x`, but
/// with all the digits of a sigmoid that it is picked or summed from.
Tensor with_exact_tail(Tensor x);

}  // namespace pt2c::onnx
