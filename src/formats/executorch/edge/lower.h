#pragma once

#include "lowering/legalise.h"

namespace pt2c::edge {

/// Lowers to Edge operators that have one of the kernels in scope, and to prim operators.
Target target();

/// Finishes what a walk for `target` has made of `source`. A result that is a Python scalar becomes
/// one of the runtime's. Throws std::logic_error if there are no errors, and yet it is not Edge.
Lowered as_edge(const Program& source, Lowered lowered);

}  // namespace pt2c::edge
