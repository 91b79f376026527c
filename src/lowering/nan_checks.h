#pragma once

// A NaN in an input comes out as in PyTorch, or the call fails. Some kernels make a number of a
// NaN, and mending each would slow every model. One pass over an input that reaches one is cheap.

#include "ir/program.h"
#include "lowering/target.h"

namespace pt2c {

/// Checks each input of `program` from which a NaN can reach an operand that `target` loses it in;
/// or removes all checks, if the target wants none. The current builder must be that of its graph,
/// which has its outputs and is not swept yet. These checks run first. A target's rule for
/// `pt2c::has_nan` says how they look for a NaN.
void finish_checks(Program& program, const Target& target);

}  // namespace pt2c
