#pragma once

#include "ir/program.h"

namespace pt2c {

/// An error for each written weight whose bytes another weight in use has too: the lowered program
/// would give each its own copy. `is_written` is by the index of a value of `graph`.
std::vector<Finding> refuse_shared_state(const std::vector<Input>& inputs, const Graph& graph,
                                         const std::vector<bool>& is_written);

}  // namespace pt2c
