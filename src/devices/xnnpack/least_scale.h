#pragma once

#include "lowering/legalise.h"

namespace pt2c::xnnpack {

/// A least scale that is smaller makes no difference.
inline constexpr double kNegligibleScale = 2e-7;

/// PyTorch quantises an input dynamically with a scale of at least `eps`, and XNNPACK has no such
/// bound. So this pass gives the input of each such linear layer one more row, which widens a range
/// that is too narrow and lies within any other.
Lowered keep_least_scales(const Program& program, const Target& canonical);

}  // namespace pt2c::xnnpack
