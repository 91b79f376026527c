#pragma once

// src/quant sees a program's main graph alone, so what lies in a region is brought there first.

#include <optional>
#include <vector>

#include "ir/program.h"

namespace pt2c {

/// A copy in which `no_grad` and `autocast` regions are inlined, unless it has no subgraph.
std::optional<Program> flattened(const Program& program);

/// None for a program that has defects or is not quantised.
std::vector<Finding> quantization_lints(const Program& program);

}  // namespace pt2c
