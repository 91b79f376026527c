#pragma once

#include <optional>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// Computes a call between views, on tensors of at most `highest` axes, which is 4 or more. Views
/// in a row merge, so a chain of such calls has no larger tensor. Empty for an operator that has no
/// such form.
std::optional<Tensors> in_fewer_axes(const Operator& op, const Args& args, const Types& results,
                                     int64_t highest);

}  // namespace pt2c
