#pragma once

#include "ir/graph.h"

namespace pt2c {

/// After `torch._check(n == 5)`, export records 5 for `n` everywhere, even in that assertion. So
/// this checks at run time that the sizes which the data gave, in `found`, are the recorded ones.
void check_recorded_sizes(const Node& node, const Type& found, const Type& recorded);

}  // namespace pt2c
