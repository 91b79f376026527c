#pragma once

#include "ir/tensor.h"

namespace pt2c {

/// How many elements one axis gains at each end. A negative amount crops.
struct Margin {
  int64_t axis;
  Dim before;
  Dim after;
};

/// The axes that ATen's `pad` argument changes. It has two amounts for each, from the last axis on.
std::vector<Margin> margins_of(Tensor x, const Shape& pad);
Shape padded_shape(Tensor x, const Shape& pad);

}  // namespace pt2c
