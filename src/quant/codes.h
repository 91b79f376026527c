#pragma once

#include "diag/codes.h"

namespace pt2c {

// The quantisation is probably not what the model's author meant.
inline constexpr Code kFloatIsland{"W0601"};
inline constexpr Code kNeedlessRequantisation{"W0602"};
inline constexpr Code kBiasScale{"W0603"};
inline constexpr Code kZeroPointOutOfRange{"W0604"};
inline constexpr Code kBadScale{"W0605"};

}  // namespace pt2c
