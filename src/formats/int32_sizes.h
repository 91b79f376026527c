#pragma once

#include "ir/tensor.h"

namespace pt2c {

/// Sizes, static or not, as an int32 vector. `sizes_of` reads those of a tensor at run time.
Tensor int32_sizes(const Shape& sizes, Tensor (*sizes_of)(Tensor));

}  // namespace pt2c
