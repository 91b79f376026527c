#pragma once

#include "ir/graph.h"

namespace pt2c {

/// Folds each inference batch norm into the float32 convolution before it, where nothing else uses
/// that convolution's weight or result. `is_state` marks the constants whose values may change.
void fold_batch_norm(Graph& graph, const std::vector<bool>& is_state);

}  // namespace pt2c
