#pragma once

#include <array>

#include "devices/xnnpack/op.h"

namespace pt2c::xnnpack {

/// For the height, and for the width.
using Pair = std::array<Dim, 2>;

inline Pair pair_of(const Shape& sizes) { return {sizes.at(0), sizes.at(1)}; }

/// How a window moves over an image.
struct Sliding {
  Pair kernel;
  Pair stride = {1, 1};
  /// The padding.
  Pair before = {0, 0};
  Pair after = {0, 0};
  Pair dilation = {1, 1};
  /// The output padding of a transposed convolution.
  Pair extra = {0, 0};

  /// The first fields of a convolution's or a pool's table.
  Args fields() const;
};

struct Groups {
  /// The channels of each.
  Dim inputs;
  Dim outputs;
  Dim count;
};

Op convolution_op(std::string_view kind, const Sliding& sliding, const Groups& groups, Tensor x,
                  Tensor filter, MaybeTensor bias);
/// For floats and int8 weights. The kernel would multiply a bias by the weight's scale.
Tensor weight_only_linear(Tensor x, Tensor filter, MaybeTensor bias, const Shape& shape);

/// A filter of any other size gets further taps of 0, which make NaN of a neighbour's infinity.
bool fills_depthwise_kernel(int64_t taps);
/// For floats. `filter` is `[1, height, width, channels]`, and the result is clamped to `bounds`.
Tensor depthwise(Tensor x, const Sliding& sliding, Tensor filter, MaybeTensor bias,
                 std::pair<double, double> bounds, const Shape& shape);

}  // namespace pt2c::xnnpack
