#pragma once

#include "ir/graph.h"

namespace pt2c {

/// Replaces each `no_grad` and `autocast` region by its nodes.
void inline_regions(Graph& graph);

}  // namespace pt2c
