#pragma once

// ExecuTorch's Edge dialect. To ask about the dtypes of one call, see `edge_misfit`.

#include <optional>

#include "diag/diagnostics.h"
#include "ir/graph.h"
#include "verify/edge_rows.h"

namespace pt2c {

/// The first reason why the node's operator is not Edge's, whatever its dtypes.
std::optional<Finding> edge_operator_violation(const Node& node);
/// Why the node's arguments and results are not legal for its operator. They must fit its schema.
std::optional<Finding> edge_argument_violation(const Node& node, const Graph& graph);

}  // namespace pt2c
