#pragma once

#include "sym/dim_pool.h"

namespace pt2c {

/// Bounds on an operation, from the bounds of its operands.
Interval range_of(Atom::Kind kind, Interval lhs, Interval rhs);

}  // namespace pt2c
