#pragma once

// What the two analyses in analysis/ know of a value. Rules ask, so that a slow exact form is used
// only where it is needed.

#include <cmath>

#include "base/ids.h"

namespace pt2c {

class Tensor;

/// What a value may hold, given how it is computed. The defaults say nothing.
struct Facts {
  static constexpr double kLeastHuge = 1e20;

  /// Bounds on the elements that are not NaN.
  double low = -INFINITY;
  double high = INFINITY;
  bool is_whole = false;
  bool may_be_nan = true;
  bool may_be_negative_zero = true;
  /// Whether an ordinary call may put a mask's -inf, or a number like -1e30, there. An input may
  /// hold those; the result of a layer or a norm does not.
  bool may_be_huge = true;
  /// Whether it has been rounded otherwise than in PyTorch, so that its last bit means nothing.
  bool is_rounded = false;
  /// Whether it follows from constants alone, so that a runtime may compute it when it loads.
  bool is_fixed = false;
  /// If set, it is NaN only at the places where that value is.
  ValueId nan_source = {};

  double largest_magnitude() const { return std::fmax(std::fabs(low), std::fabs(high)); }
};

/// What later operators make of a value's rounding errors.
struct Demand {
  /// It reaches a `floor`, a comparison or a cast to an integer, where the last bit may decide.
  bool reaches_jump = false;
  /// It reaches a logarithm, a root or a quotient, where the digits of tiny elements count.
  bool needs_tail = false;
  /// It is subtracted, as the mean of a norm is, and the difference may cancel.
  bool is_subtracted = false;
  /// Whether something would differ if it lacked a leading axis of size 1.
  bool needs_rank = false;

  Demand& operator|=(Demand other);
};

/// For a value of the graph that this thread is building.
Facts facts_of(Tensor x);

/// That of the results of the node that is being lowered.
Demand& current_demand();

/// Whether what is computed from `operand` for that node must be exact wherever PyTorch's is.
bool needs_exact_result(Tensor operand);

}  // namespace pt2c
