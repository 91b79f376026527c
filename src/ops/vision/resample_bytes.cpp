// Resizing of uint8 images, which PyTorch does in fixed point, as Pillow does.

#include <algorithm>
#include <numbers>

#include "ops/ops.h"
#include "ops/vision/resize.h"

namespace pt2c {
namespace {

double filter_weight(const Resizing& resizing, double distance) {
  const double x = std::fabs(distance);
  if (resizing.filter == Filter::Linear) return std::max(1 - x, 0.0);
  const double a = resizing.antialias ? -0.5 : -0.75;
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

/// For each result, the same number of places along the axis, with a weight for each.
struct Taps {
  int64_t count = 0;
  Ints places;
  std::vector<double> weights;
};

Taps taps_of(const Resizing& resizing, const ResizedAxis& axis) {
  const int64_t from = fixed(axis.from, "the size of a uint8 image");
  const int64_t to = fixed(axis.to, "the size of a uint8 image");
  const auto ratio = [](int64_t a, int64_t b) {
    return b > 0 ? static_cast<double>(a) / static_cast<double>(b) : 0;
  };
  const double step = resizing.align_corners ? ratio(from - 1, to - 1)
                      : axis.scale           ? 1 / *axis.scale
                                             : ratio(from, to);
  const double stretch = resizing.antialias ? std::max(step, 1.0) : 1;
  const double reach = (resizing.filter == Filter::Linear ? 1 : 2) * stretch;
  Taps taps{static_cast<int64_t>(std::ceil(reach)) * 2 + 1, {}, {}};
  require(taps.count <= (1 << 24) / to, "the image is too large");
  for (const int64_t result : axis_range(0, to)) {
    const bool by_corners = resizing.align_corners && !resizing.antialias;
    const double centre = static_cast<double>(result) * step + (by_corners ? 0.5 : step / 2);
    const auto first = static_cast<int64_t>(std::floor(centre - reach + 0.5));
    std::vector<double> row(taps.count);
    double total = 0;
    for (const int64_t tap : axis_range(0, taps.count)) {
      const int64_t place = std::clamp<int64_t>(first + tap, 0, from - 1);
      taps.places.push_back(place);
      // Beyond the border, antialiasing has nothing, and the plain filters have the last pixel.
      if (resizing.antialias && place != first + tap) continue;
      const double weight =
          filter_weight(resizing, (static_cast<double>(first + tap) - centre + 0.5) / stretch);
      row[std::clamp<int64_t>(place - first, 0, taps.count - 1)] += weight;
      total += weight;
    }
    for (const double weight : row)
      taps.weights.push_back(resizing.antialias && total != 0 ? weight / total : weight);
  }
  return taps;
}

/// `x` is int32.
Tensor filter_axis(Tensor x, int64_t axis, const Taps& taps) {
  // As many bits as keep the largest weight within int16.
  constexpr int kMostBits = 22;
  const double largest = std::ranges::max(taps.weights);
  int bits = 0;
  while (bits < kMostBits && std::ldexp(largest, bits + 1) + 0.5 < 1 << 15) ++bits;
  Ints weights;
  for (const double weight : taps.weights)
    weights.push_back(std::llround(std::ldexp(weight, bits)));
  const int64_t results = std::ssize(weights) / taps.count;
  const Shape rows{product(sizes_between(x, 0, axis)), x.size(axis),
                   product(sizes_between(x, axis + 1, x.rank()))};
  const Tensor terms =
      index_select(reshape(x, rows), 1, constant(taps.places, {results, taps.count})) *
      constant(weights, {results, taps.count, 1}, DType::Int32);
  const Tensor total = maximum(sum(terms, {2}) + (1 << bits) / 2, 0);
  return reshape(minimum(truncated_div(total, 1 << bits), UINT8_MAX), resized(x, axis, results));
}

}  // namespace

Tensor resample_bytes(Tensor x, const Resizing& resizing) {
  require(
      x.dtype() == DType::UInt8 && resizing.axes.size() == 2 && resizing.filter != Filter::Lanczos,
      "of integers, it interpolates only uint8 images, with a linear or a cubic filter");
  Tensor y = cast(x, DType::Int32);
  for (const int64_t axis : {3, 2}) {
    const ResizedAxis& sizes = resizing.axes[static_cast<size_t>(axis - 2)];
    if (!sizes.from.is(sizes.to)) y = filter_axis(y, axis, taps_of(resizing, sizes));
  }
  return cast(y, DType::UInt8);
}

}  // namespace pt2c
