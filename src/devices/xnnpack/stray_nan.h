#pragma once

#include "passes/passes.h"

namespace pt2c::xnnpack {

/// Two kernels can give NaN where PyTorch has a number, and no repair of either is cheap: a
/// depthwise convolution beside an infinity or a NaN, and a sigmoid beyond 1e26. This pass has the
/// call fail if a NaN from one of them reaches an output, or decides anything.
Lowered check_for_stray_nan(const Program& program, const Target& canonical);

}  // namespace pt2c::xnnpack
