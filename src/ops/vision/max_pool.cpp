// Max pooling with regular, adaptive and fractional windows, and unpooling.

#include "ops/vision/pool.h"

namespace pt2c {
namespace {

using Sizes = const Shape&;

/// Each element's index among the last `rank` axes taken as one.
Tensor flat_indices(Tensor x, size_t rank) {
  const Shape sizes = last_sizes(x, rank);
  Shape shape(x.shape().size() - rank, 1);
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return reshape(iota(product(sizes)), shape);
}

/// The maximum over `axis` and its index: that of the last NaN, or else of the first maximum.
Tensors best_along(Tensor values, Tensor indices, int64_t axis, Dim index_limit) {
  const Tensor best = amax(values, {axis}, true);
  Tensor index = amin(where(values == best, indices, index_limit), {axis});
  if (is_floating(values.dtype())) {
    const Tensor last_nan = amax(where(isnan(values), indices, -1), {axis});
    index = where(last_nan < 0, index, last_nan);
  }
  return {squeeze(best, axis), index};
}

/// Pools one axis at a time. Going from the last to the first keeps PyTorch's choice among ties.
Tensors max_at(Tensor x, const Tensors& positions) {
  const Dim index_limit = product(last_sizes(x, positions.size()));
  Tensors best = {x, flat_indices(x, positions.size())};
  int64_t axis = x.rank();
  for (auto taps = positions.rbegin(); taps != positions.rend(); ++taps) {
    --axis;
    best = best_along(index_select(best[0], axis, *taps), index_select(best[1], axis, *taps),
                      axis + 1, index_limit);
  }
  return best;
}

/// A tap in the padding repeats the nearest one of its window that is not, which changes no
/// maximum.
Tensor unpadded_positions(const Window& window, Dim size) {
  const Taps taps = taps_of(window, size);
  if (!taps.counts || window.dilation.is(1)) return taps.positions;
  require(surely(size >= window.dilation) || window.padding.is(0),
          "a dilated window might hold nothing but padding");
  const Tensor start = unsqueeze(iota(window.count(size), -window.padding, window.stride), 1);
  const Tensor first = truncated_div(maximum(-start, 0) + (window.dilation - 1), window.dilation);
  const Tensor last = truncated_div(Tensor(size - 1) - start, window.dilation);
  return start + clamp_between(iota(window.kernel), first, last) * window.dilation;
}

Tensors max_pool2d(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                   bool ceil_mode) {
  const Windows windows = windows_of(2, kernel, stride, padding, dilation, ceil_mode);
  const Shape shape = slid_shape(x, windows);
  return primitive_many(
      "aten::max_pool2d_with_indices",
      {x, each(windows, &Window::kernel), each(windows, &Window::stride),
       each(windows, &Window::padding), each(windows, &Window::dilation), ceil_mode},
      {{x.dtype(), shape}, {DType::Int64, shape}});
}

Tensors max_pool1d(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                   bool ceil_mode) {
  const Window window = windows_of(1, kernel, stride, padding, dilation)[0];
  const Tensors row = max_pool2d(unsqueeze(x, -2), {1, window.kernel}, {1, window.stride},
                                 {0, window.padding}, {1, window.dilation}, ceil_mode);
  return {squeeze(row[0], -2), squeeze(row[1], -2)};
}

template <size_t kRank>
Tensors max_pool_by_gathering(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                              bool ceil_mode) {
  return max_of_windows(x, windows_of(kRank, kernel, stride, padding, dilation, ceil_mode));
}

template <auto kPool>
Tensor without_indices(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                       bool ceil_mode) {
  return kPool(x, kernel, stride, padding, dilation, ceil_mode)[0];
}

template <size_t kRank>
Tensors adaptive_max_pool(Tensor x, Sizes output_size) {
  const Shape counts = per_axis(output_size, kRank);
  const Shape sizes = last_sizes(x, kRank);
  if (const Shape shape = with_last_sizes(x, counts); product(counts).is(0))
    return {full(shape, 0, x.dtype()), full(shape, 0, DType::Int64)};
  if (const std::optional<Shape> kernel = even_kernel(sizes, counts); kernel && kRank == 2)
    return max_pool2d(x, *kernel, *kernel, {0}, {1}, false);
  Tensors positions;
  for (size_t i = 0; i < kRank; ++i)
    positions.push_back(adaptive_taps(sizes[i], counts[i]).positions);
  return max_at(x, positions);
}

/// `[batch, channels, count]` starts of windows, spread by one random number for each channel.
Tensor fractional_starts(Tensor random, Dim size, Dim kernel, Dim count) {
  const Dim last = size - kernel;
  const Tensor step = cast(last, random.dtype()) / cast(max(count - 1, 1), random.dtype());
  const Tensor place = iota(count);
  const Tensor start = floor((cast(place, random.dtype()) + random) * step) - floor(random * step);
  return where(place == count - 1, last, cast(start, DType::Int64));
}

template <size_t kRank>
Tensors fractional_max_pool(Tensor x, Sizes kernel_size, Sizes output_size, Tensor random) {
  constexpr auto kAxes = static_cast<int64_t>(kRank);
  if (x.rank() == kAxes + 1) {
    const Tensors batch = fractional_max_pool<kRank>(unsqueeze(x, 0), kernel_size, output_size,
                                                     narrow(random, 0, 0, 1));
    return {squeeze(batch[0], 0), squeeze(batch[1], 0)};
  }
  const Shape kernel = per_axis(kernel_size, kRank);
  const Shape counts = per_axis(output_size, kRank);
  const Shape sizes = last_sizes(x, kRank);
  const Shape strides = contiguous_strides(sizes);
  // Both grow by one axis at a time, as `[batch, channels, windows]` and `[taps]`.
  Tensor corners = full({1, 1, 1}, 0, DType::Int64);
  Tensor offsets = iota(1);
  for (size_t i = 0; i < kRank; ++i) {
    // In two dimensions, the first random number is the width's.
    const Tensor drawn = narrow(narrow(random, 0, 0, x.size(0)), 2, kRank == 2 ? 1 - i : i, 1);
    const Tensor starts = fractional_starts(drawn, sizes[i], kernel[i], counts[i]) * strides[i];
    corners = flatten(unsqueeze(corners, 3) + unsqueeze(starts, 2), 2);
    offsets = flatten(unsqueeze(offsets, 1) + iota(kernel[i], 0, strides[i]));
  }
  const Tensor indices = unsqueeze(corners, 3) + offsets;
  const Tensor values = reshape(gather(flatten(x, 2), 2, flatten(indices, 2)), indices.shape());
  const Tensors best = best_along(values, indices, 3, product(sizes));
  const Shape shape = with_last_sizes(x, counts);
  return {reshape(best[0], shape), reshape(best[1], shape)};
}

Tensor max_unpool(Tensor x, Tensor indices, Sizes sizes) {
  const int64_t axis = x.rank() - std::ssize(sizes);
  const Tensor values = flatten(x, axis);
  const Tensor zeros = full(resized(values, axis, product(sizes)), 0, x.dtype());
  return reshape(call("aten::scatter.src", {zeros, axis, flatten(indices, axis), values}),
                 with_last_sizes(x, sizes));
}

Tensor max_pool2d_backward(Tensor gradient, Tensor x, Sizes /*kernel*/, Sizes /*stride*/,
                           Sizes /*padding*/, Sizes /*dilation*/, bool /*ceil_mode*/,
                           Tensor indices) {
  const Tensor zeros = full(flatten(x, -2).shape(), 0, x.dtype());
  return reshape(
      call("aten::scatter_add", {zeros, -1, flatten(indices, -2), flatten(gradient, -2)}),
      x.shape());
}

}  // namespace

Tensors max_of_windows(Tensor x, const Windows& windows) {
  const Shape sizes = last_sizes(x, windows.size());
  Tensors positions;
  for (size_t i = 0; i < windows.size(); ++i)
    positions.push_back(unpadded_positions(windows[i], sizes[i]));
  return max_at(x, positions);
}

void add_max_pool_rules(RuleSet& rules) {
  rules.define("aten::max_pool2d_with_indices", max_pool2d);
  rules.add("aten::max_pool1d_with_indices", max_pool1d);
  rules.add("aten::max_pool2d_with_indices", max_pool_by_gathering<2>);
  rules.add("aten::max_pool3d_with_indices", max_pool_by_gathering<3>);
  rules.add("aten::max_pool1d", without_indices<max_pool1d>);
  rules.add("aten::max_pool2d", without_indices<max_pool2d>);
  rules.add("aten::max_pool3d", without_indices<max_pool_by_gathering<3>>);
  rules.add("aten::max_pool2d_with_indices_backward", max_pool2d_backward);
  rules.add("aten::adaptive_max_pool1d", adaptive_max_pool<1>);
  rules.add("aten::adaptive_max_pool2d", adaptive_max_pool<2>);
  rules.add("aten::adaptive_max_pool3d", adaptive_max_pool<3>);
  // PyTorch places the windows of the narrower floats with a mix of precisions.
  constexpr DTypeSet kWideFloats = {DType::Float32, DType::Float64};
  rules.add("aten::fractional_max_pool2d", fractional_max_pool<2>).only(kWideFloats);
  rules.add("aten::fractional_max_pool3d", fractional_max_pool<3>).only(kWideFloats);
  rules.add("aten::max_unpool2d", max_unpool);
  rules.add("aten::max_unpool3d", [](Tensor x, Tensor indices, Sizes sizes, Sizes /*stride*/,
                                     Sizes /*padding*/) { return max_unpool(x, indices, sizes); });
}

}  // namespace pt2c
