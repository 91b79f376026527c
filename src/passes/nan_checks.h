#pragma once

// A NaN in an input comes out as in PyTorch, or the call fails. Some kernels make a number of a
// NaN, and mending each would slow every model. One pass over an input that reaches one is cheap.

#include <functional>

#include "ir/program.h"

namespace pt2c {

/// Whether `node` may make a number of a NaN in `operand`, otherwise than PyTorch does.
using LosesNan = std::function<bool(const Node& node, ValueId operand)>;

/// Checks each input of `program` from which a NaN can reach an operand that loses it. The current
/// builder must be that of its graph, which has its outputs and is not swept yet. The checks run
/// first. A target's rule for `pt2c::has_nan` says how they look for a NaN.
void check_inputs_for_nan(Program& program, const LosesNan& loses_nan);

}  // namespace pt2c
