#pragma once

// Reductions over exactly the given axes: an empty list reduces nothing. They keep the dtype,
// apart from the two that say otherwise.

#include "ir/rules.h"

namespace pt2c {

/// ATen's `dim` argument as axes to reduce: None and an empty list mean all.
Ints reduced_axes(Tensor x, const std::optional<Ints>& dim);
/// Defines a reducing primitive whose arguments are `(self, dim, keepdim)`.
Tensor reduction(std::string_view op, Tensor x, Ints axes, bool keep_axes);
/// How many elements a reduction takes together.
Dim reduced_count(Tensor x, const Ints& axes);

Tensor sum(Tensor x, const Ints& axes, bool keep_axes = false);
Tensor mean(Tensor x, const Ints& axes, bool keep_axes = false);
/// These two pass NaN on.
Tensor amax(Tensor x, const Ints& axes, bool keep_axes = false);
Tensor amin(Tensor x, const Ints& axes, bool keep_axes = false);
/// These two give bool.
Tensor any(Tensor x, const Ints& axes, bool keep_axes = false);
Tensor all(Tensor x, const Ints& axes, bool keep_axes = false);

Tensor cumsum(Tensor x, int64_t axis);
/// `torch.matmul`.
Tensor matmul(Tensor a, Tensor b);

}  // namespace pt2c
