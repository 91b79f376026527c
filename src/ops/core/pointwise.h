#pragma once

// Pointwise primitives. They broadcast and promote as PyTorch does. Among Python scalars alone they
// compute as Python does, in int64 and float64, and give a Python scalar.

#include "ir/rules.h"

namespace pt2c {

/// Defines a pointwise primitive. Its result has the promoted dtype, unless `result` is given.
/// `attributes` follow the operands.
Tensor pointwise(std::string_view op, Tensors operands, Promote promote, MaybeDType result = {},
                 const Args& attributes = {});

Tensor operator+(Tensor a, Tensor b);
Tensor operator-(Tensor a, Tensor b);
Tensor operator*(Tensor a, Tensor b);
/// True division.
Tensor operator/(Tensor a, Tensor b);
Tensor operator-(Tensor x);
/// Division of integers that rounds toward zero.
Tensor truncated_div(Tensor a, Tensor b);
/// Has the sign of `a`.
Tensor fmod(Tensor a, Tensor b);
Tensor pow(Tensor base, Tensor exponent);
/// These two pass NaN on.
Tensor maximum(Tensor a, Tensor b);
Tensor minimum(Tensor a, Tensor b);
/// A maximum and then a minimum, even for a target that has `aten::clamp`.
Tensor clamp_between(Tensor x, Tensor low, Tensor high);

Tensor operator==(Tensor a, Tensor b);
Tensor operator!=(Tensor a, Tensor b);
Tensor operator<(Tensor a, Tensor b);
Tensor operator<=(Tensor a, Tensor b);
Tensor operator>(Tensor a, Tensor b);
Tensor operator>=(Tensor a, Tensor b);

/// Logical, not bitwise: operands are cast to bool.
Tensor operator!(Tensor x);
Tensor operator&(Tensor a, Tensor b);
Tensor operator|(Tensor a, Tensor b);
Tensor operator^(Tensor a, Tensor b);
Tensor where(Tensor condition, Tensor a, Tensor b);

Tensor abs(Tensor x);
Tensor floor(Tensor x);
Tensor ceil(Tensor x);
/// Halves go to even.
Tensor round(Tensor x);
Tensor isnan(Tensor x);
Tensor isinf(Tensor x);
Tensor reciprocal(Tensor x);
Tensor sqrt(Tensor x);
Tensor exp(Tensor x);
Tensor log(Tensor x);
Tensor sin(Tensor x);
Tensor cos(Tensor x);
Tensor tanh(Tensor x);
Tensor erf(Tensor x);
Tensor sigmoid(Tensor x);

}  // namespace pt2c
