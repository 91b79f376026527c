#pragma once

// The parts of pooling that a target's own rules build on.

#include "ops/vision/window.h"

namespace pt2c {

/// The largest element of each window, and its index among the pooled axes taken as one.
Tensors max_of_windows(Tensor x, const Windows& windows);

/// How many elements an average divides each window's sum by. The result broadcasts to the sums.
Tensor window_sizes(Tensor x, const Windows& windows, bool counts_padding);

}  // namespace pt2c
