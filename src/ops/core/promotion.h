#pragma once

#include "ir/rules.h"

namespace pt2c {

/// `torch.result_type`: tensors with axes outrank zero-rank ones, which outrank Python scalars,
/// unless the lower rank has a higher category.
DType result_type(const Tensors& operands);
/// The dtype that `operands` are cast to under `promote`.
DType promoted_type(const Tensors& operands, Promote promote);
/// float32 for bool and integers; else `dtype`.
DType float_type(DType dtype);
/// float32 for the narrower floats; else `dtype`.
DType compute_type(DType dtype);

/// A tensor of `dtype`, even if `x` is a Python scalar.
Tensor cast(Tensor x, DType dtype);
/// `x` as it is if no dtype is given.
Tensor cast(Tensor x, MaybeDType dtype);
/// A tensor of one element as a Python scalar.
Scalar item(Tensor x);
/// An integer tensor of one element as a size.
Dim to_size(Tensor x);

}  // namespace pt2c
