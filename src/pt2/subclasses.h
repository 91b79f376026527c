#pragma once

// A weight that is a tensor subclass, as torchao's are, is saved with its inner tensors. Export has
// traced through the subclass, and reads those. So it is data, and none of its code is needed.

#include "ir/program.h"
#include "pt2/weights.h"

namespace pt2c {

/// Whether `weights` has inner tensors of this one.
bool is_subclass(const Weights& weights, std::string_view name);

/// Replaces each such input by the inner tensors that the graph reads. Throws an Error if the graph
/// does anything else with it.
void unwrap_subclasses(Program& program, const Weights& weights);

}  // namespace pt2c
