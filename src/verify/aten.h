#pragma once

// The ATen and Core ATen dialects. Each predicate gives the first thing that is wrong with a node,
// since the rest would follow from it.

#include <optional>

#include "diag/diagnostics.h"
#include "ir/graph.h"

namespace pt2c {

/// A call must be to a registered, functional operator, to control flow, or to arithmetic on sizes.
std::optional<Finding> aten_violation(const Node& node);
/// As `aten_violation`, and the operator must be in Core ATen.
std::optional<Finding> core_violation(const Node& node);

/// Whether it is tagged `core` or `view_copy`, or is one of the assertions that Core ATen keeps.
bool is_core(const Operator& op);
/// Whether it checks something at run time, and computes nothing.
bool is_assertion(const Operator& op);

}  // namespace pt2c
