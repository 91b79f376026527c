#pragma once

// Indices, as the gathers and scatters of several formats take them.

#include "ops/indexing.h"

namespace pt2c {

/// One row of coordinates for each element of `shape`.
Tensor coordinates(Tensors indices, const Shape& shape);
/// The coordinates at which `index_put` writes the slices of `values`.
Tensor put_coordinates(Tensor x, const IndexRun& run, Tensor values);

/// For a kernel that counts a negative index from the end, where PyTorch does not: `index`, with
/// what is negative made too large, so that the call fails.
Tensor from_start_only(Tensor index);
/// For a kernel that does not fail outside an axis of `size`: adds a check, and returns `index`.
Tensor checked(Tensor index, Dim size);

}  // namespace pt2c
