#pragma once

#include <functional>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// Lowers one of the archive's subgraphs into the current block, and gives its outputs.
using LowerBlock = std::function<Tensors(BlockId block, const Args& inputs)>;

/// Lowers `cond`, `while_loop`, `map`, `scan` and `associative_scan`, whose subgraphs are in
/// `source`. Refuses other higher-order operators.
Tensors lower_control_flow(const Operator& op, const Args& args, const Graph& source,
                           const LowerBlock& lower);

}  // namespace pt2c
