#pragma once

// A kernel that adds one element after another drifts, by up to a quarter of a rounding error for
// each. PyTorch adds in a tree or in float64. These keep float32 as accurate with such kernels.

#include <functional>

#include "ir/tensor.h"

namespace pt2c {

/// The most terms that a kernel is left to add in turn.
inline constexpr int64_t kLongestRun = 4096;

/// A target's own reduction, which keeps the axes.
using Reduction = std::function<Tensor(Tensor x, const Ints& axes)>;

/// Whether a float32 reduction may add more than `terms` in turn. Along the last axes, kernels add
/// in eight lanes at least.
bool is_long_sum(Tensor x, const Ints& axes, int64_t terms = kLongestRun);

/// By `sum` along one axis at a time, with a long axis divided in two. Keeps the axes.
Tensor sum_in_stages(Tensor x, const Ints& axes, const Reduction& sum);

/// Keeps the axes. Empty if one call of `mean` serves the current demand. A mean that is subtracted
/// is refined if it adds more than `longest_unrefined` terms in turn.
MaybeTensor accurate_mean(Tensor x, const Ints& axes, const Reduction& mean, const Reduction& sum,
                          int64_t longest_unrefined = 0);

/// `mean`, plus that of what it leaves over. So equal elements give their very value.
Tensor refined_mean(Tensor x, const Ints& axes, const Reduction& mean);

/// The mean that a norm subtracts, with the axes kept.
Tensor centre_of(Tensor x, const Ints& axes);

/// `scan` is the target's own running sum along `axis`.
Tensor compensated_cumsum(Tensor x, int64_t axis, const std::function<Tensor(Tensor)>& scan);
/// Whether one scan is as accurate.
bool is_short_cumsum(Tensor x, int64_t axis);

}  // namespace pt2c
