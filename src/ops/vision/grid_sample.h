#pragma once

#include "ops/ops.h"

namespace pt2c {

/// Both are numbered as ATen's arguments.
enum class Interpolation : uint8_t { Linear, Nearest, Cubic };
enum class Border : uint8_t { Zeros, Repeat, Reflect };

struct Sampling {
  Interpolation interpolation = Interpolation::Linear;
  Border border = Border::Zeros;
  bool align_corners = false;
  /// What each step of the arithmetic on coordinates is rounded to, if they are held wider.
  MaybeDType precision = {};
};

Sampling sampling_of(int64_t interpolation, int64_t border, bool align_corners);

/// Reads `[batch, channels, sizes...]` between its elements, giving `[batch, channels, points]`.
/// There are `[batch, points]` coordinates for each spatial axis, counted in elements.
Tensor sample_at(Tensor x, const Tensors& coordinates, const Sampling& sampling);

}  // namespace pt2c
