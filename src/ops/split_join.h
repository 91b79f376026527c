#pragma once

#include "ir/tensor.h"

namespace pt2c {

/// `count` parts that have `length` elements along `axis`, but for the last, which has the rest.
Tensors split_evenly(Tensor x, Dim length, int64_t count, int64_t axis);

}  // namespace pt2c
