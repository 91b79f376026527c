#pragma once

#include <vector>

#include "ir/program.h"

namespace pt2c {

/// Has the current builder check what `ExportedProgram.module()` checks of a call's sizes: ranges,
/// shared and derived dimensions, and guards. The builder's graph must have the user's inputs of
/// `source` as its first. A guard that cannot be checked is an error among `findings`.
void check_input_sizes(const Program& source, std::vector<Finding>& findings);

}  // namespace pt2c
