#pragma once

// How a tensor of the archive lay in memory. The strides of axes of size 1 mean nothing.

#include "ir/graph.h"

namespace pt2c::quant {

/// Whether both are dense, and hold the element at each row-major position at the same offset.
bool have_same_memory_order(const Graph& graph, ValueId a, ValueId b);

bool is_row_major(const Graph& graph, ValueId id);

/// Whether it has at least three axes, is not row-major, and would be with its second axis last.
bool is_channels_last(const Graph& graph, ValueId id);

}  // namespace pt2c::quant
