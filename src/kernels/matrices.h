#pragma once

// The functions of arithmetic.h on all cores, and the matrices that they work on.

#include "kernels/arithmetic.h"
#include "kernels/array.h"

namespace pt2c {

/// A float32 array, with its axes after the first merged.
Matrix matrix_of(const Array& x);
Matrix rows_of(Matrix x, int64_t first, int64_t count);
Matrix columns_of(Matrix x, int64_t first, int64_t count);
Array zeros(Ints sizes);

/// `sum += factor * left * right`.
void add_product(Matrix sum, Matrix left, Matrix right, Transposed transposed = Transposed::Neither,
                 float factor = 1);
/// `xᵀ x`, in the lower triangle.
Array gram_matrix(Matrix x);

/// Calls `job(first, count)` for a part of `count` items on each core, if each gets `least`.
void in_parts(int64_t count, int64_t least, const std::function<void(int64_t, int64_t)>& job);

}  // namespace pt2c
