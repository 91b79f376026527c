#pragma once

#include "ir/rules.h"

namespace pt2c {

/// The values of a loss's `reduction` argument.
inline constexpr int64_t kReduceNone = 0;
inline constexpr int64_t kReduceMean = 1;
inline constexpr int64_t kReduceSum = 2;

Tensor reduce_loss(Tensor losses, int64_t reduction);

}  // namespace pt2c
