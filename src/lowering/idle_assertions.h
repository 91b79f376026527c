#pragma once

#include "ir/graph.h"

namespace pt2c {

/// Drops the assertions that export adds about its own assumptions, and not about the model: that
/// an offset into memory is not negative, and that `nms` keeps at least two boxes.
void drop_idle_assertions(Graph& saved);

}  // namespace pt2c
