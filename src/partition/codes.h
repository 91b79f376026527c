#pragma once

#include "diag/codes.h"

namespace pt2c {

// The model, or a part of it, does not run on the NPU.
inline constexpr Code kStaysOnCpu{"W0701"};
inline constexpr Code kNotQuantized{"E0702"};
inline constexpr Code kNothingOnNpu{"E0703"};
inline constexpr Code kNoKernelOnDevice{"E0704"};

}  // namespace pt2c
