#pragma once

// Warnings about what is valid, and probably not what the model's author meant.

#include <vector>

#include "diag/diagnostics.h"
#include "ir/program.h"

namespace pt2c {

/// Dropout and batch norm in training mode.
std::vector<Finding> training_mode_findings(const Graph& graph);

/// Those, and the assertions and guards that a model without run-time checks loses.
std::vector<Finding> conversion_mistakes(const Program& program, bool has_checks);

}  // namespace pt2c
