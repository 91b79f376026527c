#pragma once

#include "lowering/target.h"

namespace pt2c::xnnpack {

/// Lowers to XNNPACK's nodes, and refuses whatever XNNPACK would not compute as PyTorch does.
const Target& target();

}  // namespace pt2c::xnnpack
