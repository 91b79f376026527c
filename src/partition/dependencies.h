#pragma once

#include <vector>

#include "ir/graph.h"

namespace pt2c {

/// For each node of a block, by its position: the positions of the nodes that must run before it.
using Dependencies = std::vector<std::vector<uint32_t>>;

/// A node depends on what gives the values and the sizes that it, or a block of it, uses.
Dependencies dependencies_in(const Graph& graph, BlockId block);

}  // namespace pt2c
