#pragma once

// The statistics that normalisation layers share.

#include "ir/rules.h"

namespace pt2c {

/// In the compute type of the input, whose reduced axes are kept with size 1.
struct Moments {
  Tensor mean;
  /// Divided by the count, not by one less.
  Tensor variance;

  Tensor inverse_deviation(double eps) const;
};

Moments moments_of(Tensor x, const Ints& axes);

/// The last axes of `x`, one for each size of `normalized_shape`.
Ints trailing_axes(Tensor x, const Shape& normalized_shape);

/// `(x - mean) * inverse_deviation * weight + bias` in the dtype of `x`. All broadcast against `x`,
/// which is touched only by one product and one sum.
Tensor rescale(Tensor x, Tensor mean, Tensor inverse_deviation, MaybeTensor weight,
               MaybeTensor bias);

/// The second and third result of `native_layer_norm` or `native_group_norm`, after `y`.
Tensors with_statistics(Tensor y, const Moments& moments, double eps, const Shape& shape);

/// What `rms_norm` adds to the mean square.
double rms_epsilon(DType dtype, std::optional<double> eps);

}  // namespace pt2c
