#pragma once

// Warnings about what is valid, and probably not what the model's author meant.

#include <vector>

#include "diag/diagnostics.h"
#include "ir/graph.h"

namespace pt2c {

/// Dropout and batch norm in training mode.
std::vector<Finding> training_mode_findings(const Graph& graph);

/// Those, and the run-time assertions that a converted model no longer makes.
std::vector<Finding> conversion_mistakes(const Graph& graph);

}  // namespace pt2c
