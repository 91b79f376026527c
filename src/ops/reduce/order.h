#pragma once

// Ranking of elements along an axis. NaN ranks above everything, except in `argmin`.

#include "ir/rules.h"

namespace pt2c {

/// These two find the first NaN, or else the first of the extreme elements.
Tensor argmax(Tensor x, int64_t axis, bool keep_axis = false);
Tensor argmin(Tensor x, int64_t axis, bool keep_axis = false);
/// Values and indices. Equal elements keep their order.
Tensors sort(Tensor x, int64_t axis, bool descending = false);
/// Values and indices, the most extreme first. Equal elements come in any order.
Tensors topk(Tensor x, Dim count, int64_t axis, bool largest = true);
/// A mask, true at the start of `axis` and wherever an element differs from the one before.
Tensor run_starts(Tensor x, int64_t axis, bool nans_are_equal = false);
/// Where each of `values` would go in its own one of the sorted `rows`: before its equals, or
/// `after` them. A single row serves values of any shape.
Tensor insertion_points(Tensor rows, Tensor values, bool after);

}  // namespace pt2c
