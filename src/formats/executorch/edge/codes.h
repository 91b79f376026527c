#pragma once

#include "diag/codes.h"

namespace pt2c {

inline constexpr Code kUnboundedSize{"E0310"};
inline constexpr Code kMissingKernel{"E0311"};

}  // namespace pt2c
