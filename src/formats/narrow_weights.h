#pragma once

#include <functional>

#include "ir/graph.h"

namespace pt2c {

/// A weight that is float32 only by a cast stays narrow in the file. `cast_to_float32` makes the
/// format's node for that, with no result yet.
void store_narrow(Graph& lowered, const std::function<Node(ValueId)>& cast_to_float32);

}  // namespace pt2c
