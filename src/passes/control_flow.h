#pragma once

#include <functional>

#include "ir/tensor.h"
#include "schema/operator.h"

namespace pt2c {

/// Lowers one of the archive's subgraphs into the current block, and gives its outputs.
using LowerBlock = std::function<Tensors(BlockId block, const Args& inputs)>;

/// Lowers `cond`, `while_loop`, `map` and `scan`. Refuses other higher-order operators.
Tensors lower_control_flow(const Operator& op, const Args& args, const LowerBlock& lower);

}  // namespace pt2c
