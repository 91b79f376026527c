#pragma once

#include <array>

#include "kernels/matrices.h"
#include "schema/arg.h"

namespace pt2c {

/// The windows of a convolution or a pool over a sequence or an image, which count as one row high
/// if they are a sequence's.
struct Patches {
  using Pair = std::array<int64_t, 2>;

  /// Each of `kernel`, `stride`, `padding` and `dilation` has one or two items, for the last axes.
  Patches(const Ints& input, const Ints& result, const Ints& kernel, const Ints& stride,
          const Ints& padding, const Ints& dilation);

  int64_t taps() const { return kernel[0] * kernel[1]; }
  int64_t places() const { return result[0] * result[1]; }
  int64_t plane() const { return input[0] * input[1]; }
  /// Whether each window is the one element at its own place.
  bool is_pointwise() const { return taps() == 1 && input == result && padding == Pair{}; }

  /// Fills `columns`, which has a row for each tap of each of its channels, with the windows from
  /// the row `first` of the result on. The padding is zeros.
  void unfold(const float* channels, int64_t first, Matrix columns) const;
  /// Copies the one window at `place`.
  void copy_window(const float* channels, int64_t channel_count, int64_t place, float* to) const;

  Pair input, result, kernel, stride, padding, dilation;
};

}  // namespace pt2c
