#pragma once

// The primitives `aten::index.Tensor` and `aten::index_put` take their indices in one form: None
// for each leading axis that stays whole, and then int64 tensors, which broadcast together and may
// be negative. The values of `index_put` have the very shape that `index` would give.

#include "ir/tensor.h"

namespace pt2c {

using Indices = std::vector<MaybeTensor>;

/// The indices of a primitive, which address adjacent axes.
struct IndexRun {
  explicit IndexRun(const Indices& indices);

  int64_t first_axis = 0;
  int64_t last_axis = 0;
  Tensors tensors;
  /// What the tensors broadcast to.
  Shape shape;
};

}  // namespace pt2c
