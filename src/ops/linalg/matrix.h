#pragma once

// What linear algebra is written with. A matrix is the last two axes of a tensor, and the axes
// before them are a batch. Algorithms update whole matrices under masks, so that shapes stay the
// same from step to step.

#include "ir/rules.h"

namespace pt2c::linalg {

Tensor transposed(Tensor a);
/// These keep both axes.
Tensor row(Tensor a, Dim index);
Tensor column(Tensor a, Dim index);
Tensor entry(Tensor a, Dim down, Dim across);
/// Each element's row, or column, in a shape that broadcasts against `a`.
Tensor row_numbers(Tensor a);
Tensor column_numbers(Tensor a);

/// The batch axes of `a`, and then `sizes`.
Shape batched(Tensor a, const Shape& sizes);
/// `a` repeated over the batch axes of `other` too.
Tensor broadcast_batch(Tensor a, Tensor other);
/// An identity matrix for each matrix of `a`, with as many rows.
Tensor identity(Tensor a, Dim columns);
Tensor diagonal_of(Tensor a);
Tensor lower_triangle(Tensor a);
Tensor upper_triangle(Tensor a);
/// The symmetric matrix that has the lower triangle of `a`.
Tensor mirror_lower(Tensor a);

/// The rows of `a` that `order`, a column of row numbers, names.
Tensor take_rows(Tensor a, Tensor order);
/// Each matrix has its own `i` and `j`, as 1 by 1 matrices, or all share a number.
Tensor swap_rows(Tensor a, Tensor i, Tensor j);
/// LAPACK's `info`: the place of the first true element of each row, counted from 1, or else 0.
Tensor first_failure(Tensor failed);
/// Fails the call where PyTorch raises an error: unless `info` is 0 for every matrix.
void check_info(Tensor info, std::string_view condition = "the matrix is not singular");

enum class Triangle : uint8_t { Lower, Upper };
/// Solves `a x = b`, reading only one triangle of `a`, and its diagonal unless that is all ones.
Tensor solve_triangular(Tensor a, Tensor b, Triangle triangle, bool has_unit_diagonal = false);

/// In descending order.
Tensor singular_values(Tensor a);

}  // namespace pt2c::linalg
