#pragma once

// Computing on a tensor whose transpose has been put off.

#include "ir/tensor.h"

namespace pt2c {

/// Stands for `permute(base, axes)`.
struct Permuted {
  Tensor base;
  Ints axes;

  /// Sizes, or anything else that there is one of for each axis, in the order of `base`.
  template <typename T>
  std::vector<T> in_base_order(const std::vector<T>& items) const {
    std::vector<T> moved(items.size());
    for (size_t i = 0; i < items.size(); ++i) moved[static_cast<size_t>(axes[i])] = items[i];
    return moved;
  }
  int64_t base_axis(const Arg& axis) const {
    return axes.at(static_cast<size_t>(axis.dim().constant_term()));
  }
  /// `x`, which broadcasts against this, as it broadcasts against `base`.
  Tensor align(Tensor x) const;

  /// With another shape, and every axis about where it was in memory. Merging axes that are apart
  /// in `base` takes a transpose: then the result is empty unless `may_transpose`.
  std::optional<Permuted> reshaped(const Shape& shape, bool may_transpose) const;
};

}  // namespace pt2c
