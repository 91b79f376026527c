// XNNPACK's depthwise kernels end at 25 taps, and a larger filter takes a path that is ten times
// slower. So it is dealt out, like cards, into smaller ones with a wider dilation.

#include "devices/xnnpack/rules/layers.h"

namespace pt2c::xnnpack {
namespace {

constexpr int64_t kMostTaps = 25;
constexpr int64_t kMostParts = 64;

using Counts = std::array<int64_t, 2>;

int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The fewest parts along each axis that leave each small enough. One if there would be too many.
Counts part_counts(int64_t rows, int64_t columns) {
  Counts best{kMostParts, kMostParts};
  for (int64_t height = std::min(rows, kMostTaps); height > 0; --height) {
    const Counts counts{ceil_div(rows, height), ceil_div(columns, kMostTaps / height)};
    if (counts[0] * counts[1] < best[0] * best[1]) best = counts;
  }
  return best[0] * best[1] <= kMostParts ? best : Counts{1, 1};
}

struct Part {
  Tensor x;
  Sliding sliding;
  Constant filter;

  /// Keeps every `step`th tap along the height or the width, from `first` on.
  void keep_taps(size_t i, int64_t first, int64_t step) {
    const int64_t all = filter.sizes[1 + i];
    const int64_t kept = ceil_div(all - first, step);
    const std::optional<Constant> taps = filter.sliced(1 + i, first, kept, step);
    if (!taps) refuse("its filter cannot be divided");
    filter = *taps;
    const Dim before = sliding.before[i] - sliding.dilation[i] * first;
    const Dim after =
        sliding.after[i] - sliding.dilation[i] * (all - 1 - first - (kept - 1) * step);
    const auto axis = static_cast<int64_t>(1 + i);
    x = narrow(x, axis, max(-before, 0), x.size(axis) + min(before, 0) + min(after, 0));
    sliding.before[i] = max(before, 0);
    sliding.after[i] = max(after, 0);
    sliding.kernel[i] = kept;
    sliding.dilation[i] = kept > 1 ? sliding.dilation[i] * step : 1;
  }
};

/// A part may need less than no padding. Only a static axis can be cropped, and not to nothing.
bool can_divide(Tensor x, const Sliding& sliding, const Counts& counts) {
  const auto fits = [&](size_t i) {
    const Dim shift = sliding.dilation[i] * (counts[i] - 1);
    const Dim size = x.shape()[1 + i];
    return surely(min(sliding.before[i], sliding.after[i]) >= shift) ||
           (size.is_static() && surely(size > shift * 2));
  };
  return fits(0) && fits(1);
}

}  // namespace

bool fills_depthwise_kernel(int64_t taps) {
  return taps == 3 || taps == 4 || taps == 9 || taps == kMostTaps;
}

Tensor depthwise(Tensor x, const Sliding& sliding, Tensor filter, MaybeTensor bias,
                 std::pair<double, double> bounds, const Shape& shape) {
  require_trust("DepthwiseConv2d+Clamp");
  const Groups groups{1, shape[3] / x.size(3), x.size(3)};
  const Constant& whole = stored(filter, "weight");
  const Counts counts = part_counts(whole.sizes[1], whole.sizes[2]);
  if (counts == Counts{1, 1} || !groups.outputs.is(1) || !can_divide(x, sliding, counts)) {
    return convolution_op("DepthwiseConv2d", sliding, groups, x, filter, bias)
        .clamped(bounds.first, bounds.second)
        .shaped(shape);
  }
  MaybeTensor total;
  for (int64_t row = 0; row < counts[0]; ++row) {
    for (int64_t column = 0; column < counts[1]; ++column) {
      Part part{x, sliding, whole};
      part.keep_taps(0, row, counts[0]);
      part.keep_taps(1, column, counts[1]);
      const Tensor y =
          convolution_op("DepthwiseConv2d", part.sliding, groups, part.x,
                         constant_like(filter, part.filter), total ? MaybeTensor() : bias)
              .shaped(shape);
      total = total ? *total + y : y;
    }
  }
  return clamped(total.value(), bounds.first, bounds.second);
}

}  // namespace pt2c::xnnpack
