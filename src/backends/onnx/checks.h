#pragma once

#include "ir/graph.h"

namespace pt2c::onnx {

/// Leaves of each `pt2c::check` only the node that fails, placed so that it runs early.
void place_checks(Graph& graph);

}  // namespace pt2c::onnx
