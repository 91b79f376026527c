#pragma once

#include "ir/graph.h"

namespace pt2c {

/// Makes the casts that autocast made of the `args` of a node of `source`. The archive leaves
/// them out, but the dtype that it records for the results tells which they were.
void apply_autocast(const Node& node, const Graph& source, Args& args);

}  // namespace pt2c
