// Pools and resizing.

#include "base/checked.h"
#include "devices/xnnpack/rules/fused.h"
#include "devices/xnnpack/rules/layers.h"
#include "ir/builder.h"
#include "ir/facts.h"
#include "ops/pointwise/functions.h"
#include "ops/vision/pool.h"

namespace pt2c::xnnpack {
namespace {

constexpr int64_t kAlignCorners = 0x8;

/// Refuses a call that has anything fused into it.
Tensor plain_image(const FusedCall& call) {
  require(!call.is_clamped() && !call.quantizer && call.input().value(),
          "it has a clamp, or is quantised");
  const Tensor x = tensor_of(call.input());
  return is_floating(x.dtype()) ? cast(x, DType::Float32) : for_picking(x);
}

template <typename Pool>
Sliding sliding_of(Tensor x, const Pool& pool, Pair dilation) {
  Sliding sliding{pair_of(pool.kernel), pair_of(pool.stride), pair_of(pool.padding), {}, dilation};
  for (size_t i = 0; i < 2; ++i) {
    const Window window{sliding.kernel[i], sliding.stride[i], sliding.before[i], dilation[i],
                        pool.ceil_mode};
    sliding.after[i] = window.end_padding(x.shape()[1 + i]);
  }
  return sliding;
}

/// XNNPACK's mean gives -inf for a NaN. So that of the negative parts is taken apart: the
/// difference of two such is NaN again.
Tensor window_means(Tensor x, const Sliding& sliding) {
  require_trust("AvgPooling2d", Trust::ButForNan);
  require(
      (sliding.dilation[0] * sliding.dilation[1]).is(1) &&
          surely(sliding.stride[0] <= sliding.kernel[0] && sliding.stride[1] <= sliding.kernel[1] &&
                 sliding.kernel[0] * sliding.kernel[1] > 1),
      "its window is dilated, is shorter than its stride, or is a single element");
  const Shape pad{0, 0, sliding.before[1], sliding.after[1], sliding.before[0], sliding.after[0]};
  if (!(pad[2] + pad[3] + pad[4] + pad[5]).is(0)) x = call("aten::constant_pad_nd", {x, pad, 0});
  const auto of_positive_part = [&](Tensor y) {
    Args fields = Sliding{sliding.kernel, sliding.stride}.fields();
    fields.emplace_back(clamp(y, 0, {}));
    return Op("AvgPooling2d", fields).shaped(result_types()[0].shape);
  };
  return of_positive_part(x) - of_positive_part(-x);
}

/// Each window's sum times `factor`, clamped. Unlike XNNPACK's pools, this passes NaN on.
Tensor window_sums(Tensor x, const Sliding& sliding, double factor, double low = -INFINITY,
                   double high = INFINITY) {
  const Ints sizes = fixed({1, sliding.kernel[0], sliding.kernel[1], x.size(3)},
                           "the window and the number of channels");
  const int64_t taps = checked_mul(sizes[1], sizes[2]);
  if (!fills_depthwise_kernel(taps))
    return clamped(window_means(x, sliding) * (factor * static_cast<double>(taps)), low, high);
  require(sizes[3] <= 1 << 16, "it has too many channels");
  const std::vector<double> factors(taps * sizes[3], factor);
  return depthwise(x, sliding, constant(factors, sizes, DType::Float32), {}, {low, high},
                   result_types()[0].shape);
}

/// Whether the samples lie where the ratio of the sizes puts them.
bool scales_exactly(const Arg& scales, Tensor x, const Shape& shape) {
  for (size_t i = 0; i < scales.items().size(); ++i) {
    const auto from = static_cast<double>(fixed(x.shape()[1 + i], "the size of the image"));
    const auto to = static_cast<double>(fixed(shape[1 + i], "the size of the image"));
    if (from * scales.items()[i].real() != to) return false;
  }
  return true;
}

}  // namespace

Tensor max_pool(const FusedCall& call) {
  require_trust("MaxPooling2d", Trust::ButForNan);
  const Shape shape = result_types()[0].shape;
  const Tensor x = plain_image(call);
  const calls::MaxPool pool{call.args};
  const Sliding sliding = sliding_of(x, pool, pair_of(pool.dilation));
  const Dim padding = sliding.before[0] + sliding.before[1] + sliding.after[0] + sliding.after[1];
  require(padding.is(0) || (sliding.dilation[0] * sliding.dilation[1]).is(1),
          "it is both dilated and padded");
  require(!(sliding.kernel[0] * sliding.kernel[1]).is(1), "its window is a single element");
  Args fields = sliding.fields();
  fields.emplace_back(x);
  const Tensor maxima = Op("MaxPooling2d", fields).picking_from(x, shape);
  if (!is_floating(x.dtype()) || trust_in("MaxPooling2d") == Trust::Always) return maxima;
  // A sum is NaN where the maximum should be, unless it meets infinities of both signs.
  const Tensor terms = std::isfinite(facts_of(x).low) ? x : nan_of(x);
  return maxima + window_sums(terms, sliding, 1, -0.0, -0.0);
}

Tensor average_pool(const FusedCall& call) {
  const Shape shape = result_types()[0].shape;
  const Tensor x = plain_image(call);
  const calls::AveragePool pool{call.args};
  const Sliding sliding = sliding_of(x, pool, {1, 1});
  require(!needs_exact_result(x), "its result is compared or rounded, and XNNPACK's is not exact");
  const auto is_whole = [&](size_t i) {
    return sliding.after[i].is(sliding.before[i]) &&
           (pool.counts_padding || sliding.before[i].is(0));
  };
  if (!pool.divisor.is_none() || (is_whole(0) && is_whole(1))) {
    const Dim count =
        pool.divisor.is_none() ? sliding.kernel[0] * sliding.kernel[1] : pool.divisor.dim();
    return window_sums(x, sliding, 1 / static_cast<double>(fixed(count, "the window")));
  }
  // A window at the border has fewer elements.
  Tensor y = window_sums(x, sliding, 1);
  for (size_t i = 0; i < 2; ++i) {
    const int64_t size = fixed(x.shape()[1 + i], "the size of the image");
    const auto [kernel, stride, padding] =
        std::array{sliding.kernel[i], sliding.stride[i], sliding.before[i]};
    const Dim margin = pool.counts_padding ? padding : 0;
    const Tensor start = iota(shape[1 + i], -padding, stride);
    const Tensor length = minimum(start + kernel, size + margin) - maximum(start, -margin);
    y = y / along(cast(length, DType::Float32), static_cast<int64_t>(1 + i), 4);
  }
  return y;
}

Tensor resize_bilinear(const FusedCall& call) {
  require_trust("StaticResizeBilinear2D");
  const Shape shape = result_types()[0].shape;
  const Tensor x = plain_image(call);
  const calls::BilinearResize resize{call.args};
  require(resize.aligns_corners || scales_exactly(resize.scales, x, shape),
          "its scale factor is not the ratio of its sizes");
  return Op("StaticResizeBilinear2D", {shape[1], shape[2], x})
      .flags(resize.aligns_corners ? kAlignCorners : 0)
      .shaped(shape);
}

/// Repeats each pixel, and then each row.
Tensor resize_nearest(const FusedCall& call) {
  const Shape shape = result_types()[0].shape;
  const Tensor x = plain_image(call);
  const Dim down = shape[1] / x.size(1);
  const Dim across = shape[2] / x.size(2);
  require((down * x.size(1)).is(shape[1]) && (across * x.size(2)).is(shape[2]) &&
              scales_exactly(calls::NearestResize{call.args}.scales, x, shape),
          "it does not enlarge by a whole factor");
  const Dim rows = x.size(0) * x.size(1);
  const Tensor pixels = reshape(x, {rows, 1, x.size(2), 1, x.size(3)});
  return reshape(expand(pixels, {rows, down, x.size(2), across, x.size(3)}), shape);
}

}  // namespace pt2c::xnnpack
