#pragma once

// Reading the arguments of a saved node, which may be symbolic or out of range.

#include "schema/arg.h"

namespace pt2c::quant {

/// Whether it is this very number.
bool is_number(const Arg& arg, double number);
/// Whether it, or each item if it is a list, is this very number.
bool are_all(const Arg& arg, double number);

/// The item for one axis of a list such as `stride`, in which a single one stands for all.
/// `otherwise` if there is none, and -1 if it is not known until run time.
Dim item(const Arg& list, size_t axis, Dim otherwise);

/// An axis or a list of them, counted from the front. Empty if one is out of range.
Ints axes_of(const Arg& arg, size_t rank);

}  // namespace pt2c::quant
