#pragma once

#include "ir/graph.h"

namespace pt2c {

/// Has a graph whose layers have bfloat16 weights compute in float32, as a CPU does anyway, and so
/// spares the rounding after each operator. Constants keep their bytes. The caller casts the inputs
/// and the outputs. Other graphs stay as they are, as do those that ask for bfloat16's very bits.
void widen_bfloat16(Graph& saved);

/// For a target without float8: holds its values in float32, if the model only casts and moves
/// them.
void widen_float8(Graph& saved);

}  // namespace pt2c
