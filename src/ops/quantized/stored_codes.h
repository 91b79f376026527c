#pragma once

// The quantised weights and biases of a fused call, as integer kernels want them.

#include "ir/tensor.h"

namespace pt2c {

/// A constant behind an inlined dequantize whose zero points are 0.
struct StoredCodes {
  Tensor codes;
  /// One, or one for each slice along `axis`.
  std::vector<double> scales;
  int64_t axis = 0;

  /// One for each of the `channels` along `channel_axis`. Refuses codes that are not int8.
  std::vector<double> channel_scales(int64_t channel_axis, int64_t channels) const;
};

/// Empty if `operand` is no inlined dequantize. Refuses one that has zero points.
std::optional<StoredCodes> stored_codes(const Arg& operand);

/// Of a constant, which may be behind an inlined dequantize.
std::vector<double> bias_values(const Arg& operand, size_t channels);
/// That bias in units of `steps`. Refuses a code beyond `largest`.
Ints bias_codes(const Arg& operand, const std::vector<double>& steps, double largest);

/// As a float32 vector. Refuses a scale that is no normal positive number there.
Tensor scale_vector(const std::vector<double>& scales);
/// Refuses unless a kernel's `factor` lies well between these.
void require_rescaling(double factor, double least, double most);

}  // namespace pt2c
