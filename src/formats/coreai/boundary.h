#pragma once

// How a model meets its caller.

#include "passes/passes.h"

namespace pt2c::coreai {

/// A pass after which the program takes int32 for int64, and takes and gives float32 for bfloat16.
/// It keeps int64 if its example inputs need that.
Lowered with_portable_dtypes(Program program, const Target& canonical);
/// One warning for all inputs and outputs whose dtypes are not those of `source`, if there are any.
std::optional<Finding> changed_dtypes(const Program& source, const Program& lowered);

/// A pass for state that does not start as zeros. The caller owns the state, and creates it as
/// zeros. So such a buffer gets a flag, and counts as its saved value until a call sets that.
Lowered with_zeroed_state(Program program, const Target& canonical);

/// The runtime skips what no output needs. This has one output of each block read the results of
/// the block's checks, which are zeros.
void tie_checks_to_outputs(Graph& lowered);

}  // namespace pt2c::coreai
