#pragma once

// Constant folding, with the executor's reference kernels.

#include <optional>

#include "ir/graph.h"

namespace pt2c {

/// The most elements that folding reads from one operand, or gives as a result.
inline constexpr int64_t kMostEvaluatedElements = 4096;

/// The same for a table that is looked up or multiplied, and for a device that needs more.
inline constexpr int64_t kMostLookedUpElements = 1 << 20;

/// Computes a primitive whose operands are all small constants of `graph`, in int64 and double, and
/// rounds to the result's dtype. Empty if it cannot, or if PyTorch's result would be undefined.
std::optional<Constant> evaluate(const Operator& op, const Args& args, const Type& result,
                                 const Graph& graph,
                                 int64_t most_elements = kMostEvaluatedElements);

/// The primitive's result as a view of `self`, its first operand, however large that is.
/// Empty if the primitive is no view.
std::optional<Constant> evaluate_view(const Operator& op, const Args& args, const Type& result,
                                      const Constant& self);

}  // namespace pt2c
