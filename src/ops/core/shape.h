#pragma once

// Primitives that move elements without changing them. Any axis may count from the end.

#include "ir/rules.h"

namespace pt2c {

/// `first, first + 1, ..., last - 1`.
Ints axis_range(int64_t first, int64_t last);
Shape broadcast_shape(const Shape& a, const Shape& b);
Shape broadcast_shape(const Tensors& operands);
/// The sizes of the axes from `first` up to, not including, `last`.
Shape sizes_between(Tensor x, int64_t first, int64_t last);
/// The shape of `x` with one size changed.
Shape resized(Tensor x, int64_t axis, Dim size);

/// One size may be -1.
Tensor reshape(Tensor x, Shape shape);
Tensor unsqueeze(Tensor x, int64_t axis);
/// Drops an axis that has size 1.
Tensor squeeze(Tensor x, int64_t axis);
/// Merges the axes from `first` to `last`, both included.
Tensor flatten(Tensor x, int64_t first = 0, int64_t last = -1);
/// A vector with as many further axes of size 1 as make it lie along `axis` of `rank` axes.
Tensor along(Tensor vector, int64_t axis, int64_t rank);

Tensor permute(Tensor x, Ints axes);
Tensor transpose(Tensor x, int64_t a, int64_t b);
Tensor move_axis(Tensor x, int64_t from, int64_t to);
/// A size of -1 keeps its axis.
Tensor expand(Tensor x, Shape shape);

/// Python's `x[start:end:step]` with a positive step: bounds may be negative or too large.
Tensor slice(Tensor x, int64_t axis, std::optional<Dim> start, std::optional<Dim> end,
             Dim step = 1);
/// `length` elements from `start` on, which the caller knows to lie inside the axis.
Tensor narrow(Tensor x, int64_t axis, Dim start, Dim length, Dim step = 1);
/// `index` may be negative.
Tensor select(Tensor x, int64_t axis, Dim index);
Tensors split(Tensor x, const Shape& lengths, int64_t axis);
Tensor cat(Tensors parts, int64_t axis);
Tensor stack(Tensors parts, int64_t axis);

/// `x` with `axis` replaced by the axes of `index`, whose elements are not negative.
Tensor index_select(Tensor x, int64_t axis, Tensor index);
/// `torch.gather`.
Tensor gather(Tensor x, int64_t axis, Tensor index);

}  // namespace pt2c
