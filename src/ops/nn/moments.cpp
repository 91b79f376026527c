#include "ops/nn/moments.h"

#include <limits>

#include "ops/ops.h"
#include "ops/reduce/long_sums.h"

namespace pt2c {

Tensor Moments::inverse_deviation(double eps) const { return reciprocal(sqrt(variance + eps)); }

Moments moments_of(Tensor x, const Ints& axes) {
  x = cast(x, compute_type(x.dtype()));
  const Tensor centre = centre_of(x, axes);
  return {centre, mean(pow(x - centre, 2), axes, true)};
}

Ints trailing_axes(Tensor x, const Shape& normalized_shape) {
  const int64_t count = std::ssize(normalized_shape);
  require(count >= 1 && count <= x.rank(), "the normalized shape does not fit the input");
  return axis_range(x.rank() - count, x.rank());
}

Tensor rescale(Tensor x, Tensor mean, Tensor inverse_deviation, MaybeTensor weight,
               MaybeTensor bias) {
  const DType dtype = compute_type(x.dtype());
  const Tensor gain = weight ? inverse_deviation * cast(*weight, dtype) : inverse_deviation;
  const Tensor offset = bias ? cast(*bias, dtype) - mean * gain : -mean * gain;
  return cast(cast(x, dtype) * gain + offset, x.dtype());
}

Tensors with_statistics(Tensor y, const Moments& moments, double eps, const Shape& shape) {
  // PyTorch updates a mean element by element, which turns an infinity into NaN.
  const Tensor centre = where(isinf(moments.mean), NAN, moments.mean);
  return {y, reshape(cast(centre, y.dtype()), shape),
          reshape(cast(moments.inverse_deviation(eps), y.dtype()), shape)};
}

double rms_epsilon(DType dtype, std::optional<double> eps) {
  return eps.value_or(real_dtype(dtype) == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                          : std::numeric_limits<float>::epsilon());
}

}  // namespace pt2c
