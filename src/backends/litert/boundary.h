#pragma once

// The layout and the dtypes in which a model meets its caller.

#include "passes/middle_end.h"

namespace pt2c::litert {

/// A pass after which the inputs and outputs of these names are channels-last. Throws an Error for
/// a name that is no image's.
Pass with_channels_last(std::vector<std::string> names);

/// Has a lowered program take the codes that it would quantise its inputs to, and give those that
/// it would dequantise. Returns an error for each float that remains.
std::vector<Finding> use_integer_io(Program& lowered);

}  // namespace pt2c::litert
