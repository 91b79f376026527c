#pragma once

// What reductions share. The primitives use it too, so core/reduce.cpp defines it.

#include "ir/rules.h"

namespace pt2c {

/// ATen's `dim` argument where it is a list.
using MaybeAxes = std::optional<Ints>;

Shape reduced_shape(Tensor x, const Ints& axes, bool keep_axes);
/// The axes of `x` that are not among `axes`, in order.
Ints other_axes(Tensor x, const Ints& axes);
/// `x` with `axes` merged into one, which comes last.
Tensor as_rows(Tensor x, const Ints& axes);
/// Sums and products of bool and integers are int64, unless a dtype is asked for.
Tensor for_summing(Tensor x, MaybeDType dtype = {});
/// How many elements of `mask` are true, as int64.
Tensor count_true(Tensor mask, const Ints& axes, bool keep_axes = false);

}  // namespace pt2c
