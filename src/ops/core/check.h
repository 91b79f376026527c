#pragma once

// Run-time checks: conditions without which the converted model is not PyTorch's.

#include "ops/core/pointwise.h"

namespace pt2c {

/// `pt2c::check(condition, message)` has no result, and fails the call unless `condition`, a
/// zero-rank bool, is true. A target's rule ends in a node of this name too, which `sweep` keeps.
inline constexpr std::string_view kCheck = "pt2c::check";
/// `pt2c::measure(input, axis)` is the size that the caller gave, whatever the input's type says,
/// as a zero-rank int64.
inline constexpr std::string_view kMeasure = "pt2c::measure";
/// `pt2c::have_one_shape(inputs)` compares such sizes, of inputs of one rank: a zero-rank bool.
inline constexpr std::string_view kHaveOneShape = "pt2c::have_one_shape";
/// `pt2c::has_nan(x)` gives a zero-rank bool. An infinity does not count.
inline constexpr std::string_view kHasNan = "pt2c::has_nan";

/// `message` names the condition, such as `x.shape[0] <= 8`. A true constant needs no node.
void check(Tensor condition, std::string_view message);
Tensor measure(Tensor input, int64_t axis);
Tensor has_nan(Tensor x);

/// Bounds on `a - b` that hold whatever the data.
/// The archive's range for a size that depends on data is just what its assertions enforce.
Interval unassumed_difference(Dim a, Dim b);
/// Counts in an input with no elements, which export assumes away and a caller may give.
bool may_be_zero(Dim size);

/// A comparison of Python scalars, which is a constant where sizes prove it.
template <typename Compare>
Scalar compared(Scalar a, Scalar b, Compare compare) {
  const std::optional<Dim> x = a.type().size;
  const std::optional<Dim> y = b.type().size;
  if (!x || !y) return compare(a, b);
  const auto [low, high] = unassumed_difference(*x, *y);
  const bool holds = compare(low, 0);
  const bool may_be_zero = low <= 0 && high >= 0;
  const bool is_settled = compare(high, 0) == holds && (!may_be_zero || compare(0, 0) == holds);
  return is_settled ? Scalar(holds) : compare(a, b);
}

}  // namespace pt2c
