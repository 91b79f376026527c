#pragma once

// A NaN in an input comes out as in PyTorch, or the call fails. Some kernels make a number of a
// NaN, and mending each would slow every model. One pass over an input that reaches one is cheap.

#include "ir/program.h"
#include "lowering/target.h"

namespace pt2c {

/// `pt2c::nan_mark(x)` is a float32 vector of one element: NaN if `x` has one, and else +0. A
/// target that carries NaN has a rule for it.
inline constexpr std::string_view kNanMark = "pt2c::nan_mark";

/// Whether a check that is made now can be carried: the call then gives NaN in all its outputs,
/// instead of failing. No GPU or NPU can fail a call, but any can do that arithmetic.
bool can_carry_checks();
/// For a target's rule for `pt2c::check`. Carries a search for NaN, and for a device any check.
/// Returns false where the call is to fail instead.
bool carry_check(Tensor condition);
/// A check of a target's own, which is carried if it can be.
void guard(Tensor condition, std::string_view message);

/// Checks each input of `program` from which a NaN can reach an operand that `target` loses it in;
/// or removes all checks, if the target wants none. The current builder must be that of its graph,
/// which has its outputs and is not swept yet. These checks run first. A target's rule for
/// `pt2c::has_nan` says how they look for a NaN.
void finish_checks(Program& program, const Target& target);

}  // namespace pt2c
