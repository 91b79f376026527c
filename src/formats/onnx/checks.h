#pragma once

#include "ir/graph.h"

namespace pt2c::onnx {

/// Where ONNX Runtime makes a number of a NaN, and no rule repairs that.
bool loses_nan(const Node& node, ValueId operand);

/// Leaves of each `pt2c::check` only the node that fails, placed so that it runs early.
void place_checks(Graph& graph);

}  // namespace pt2c::onnx
