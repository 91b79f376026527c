#pragma once

#include "formats/onnx/op.h"
#include "ops/quantized/grouped.h"

namespace pt2c::onnx {

inline constexpr int kFirstBlockedOpset = 21;

/// Whether ONNX Runtime's MatMulNBits takes groups of this size.
bool has_block_kernel(const GroupedWeight& weight);

}  // namespace pt2c::onnx
