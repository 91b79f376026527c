#pragma once

#include "ir/rules.h"

namespace pt2c {

/// `value` is a Python scalar or a zero-rank tensor.
Tensor full(const Shape& shape, Scalar value, DType dtype);
Tensor full_like(Tensor x, Scalar value);
/// The int64 vector `start, start + step, ...` of `length` elements.
Tensor iota(Dim length, Dim start = 0, Dim step = 1);

}  // namespace pt2c
