// Average pooling with regular and adaptive windows.

#include "ops/vision/pool.h"

namespace pt2c {
namespace {

using Sizes = const Shape&;

Tensor avg_pool2d(Tensor x, Sizes kernel, Sizes stride, Sizes padding, bool ceil_mode,
                  bool counts_padding, std::optional<int64_t> divisor) {
  const Windows windows = windows_of(2, kernel, stride, padding, {1}, ceil_mode);
  return primitive("aten::avg_pool2d",
                   {x, each(windows, &Window::kernel), each(windows, &Window::stride),
                    each(windows, &Window::padding), ceil_mode, counts_padding, divisor},
                   {x.dtype(), slid_shape(x, windows)});
}

Tensor avg_pool1d(Tensor x, Sizes kernel, Sizes stride, Sizes padding, bool ceil_mode,
                  bool counts_padding) {
  const Window window = windows_of(1, kernel, stride, padding)[0];
  return squeeze(avg_pool2d(unsqueeze(x, -2), {1, window.kernel}, {1, window.stride},
                            {0, window.padding}, ceil_mode, counts_padding, {}),
                 -2);
}

template <size_t kRank>
Tensor avg_pool_by_gathering(Tensor x, Sizes kernel, Sizes stride, Sizes padding, bool ceil_mode,
                             bool counts_padding, std::optional<int64_t> divisor) {
  const Windows windows = windows_of(kRank, kernel, stride, padding, {1}, ceil_mode);
  Tensor total = x;
  int64_t axis = x.rank() - std::ssize(windows);
  for (const Window& window : windows) {
    total = sum(read_taps(total, axis, taps_of(window, x.size(axis))), {axis + 1});
    ++axis;
  }
  const Tensor count = divisor ? Tensor(*divisor) : window_sizes(x, windows, counts_padding);
  return is_integer(x.dtype()) ? truncated_div(total, count) : total / count;
}

template <size_t kRank>
Tensor adaptive_avg_by_gathering(Tensor x, Sizes output_size) {
  int64_t axis = x.rank() - static_cast<int64_t>(kRank);
  for (const Dim count : per_axis(output_size, kRank)) {
    const Taps taps = adaptive_taps(x.size(axis), count);
    const Tensor values = read_taps(x, axis, taps);
    x = taps.counts ? sum(values, {axis + 1}) /
                          along(sum(cast(*taps.counts, x.dtype()), {1}), axis, x.rank())
                    : mean(values, {axis + 1});
    ++axis;
  }
  return x;
}

Tensor adaptive_avg_pool2d(Tensor x, Sizes output_size) {
  const Shape counts = per_axis(output_size, 2);
  return primitive("aten::_adaptive_avg_pool2d", {x, counts},
                   {x.dtype(), with_last_sizes(x, counts)});
}

template <size_t kRank>
Tensor adaptive_avg_pool(Tensor x, Sizes output_size) {
  constexpr std::string_view kRegular[] = {"aten::avg_pool1d", "aten::avg_pool2d",
                                           "aten::avg_pool3d"};
  const Shape counts = per_axis(output_size, kRank);
  const Shape sizes = last_sizes(x, kRank);
  if (same(sizes, counts)) return x;
  if (product(counts).is(0)) return full(with_last_sizes(x, counts), 0, x.dtype());
  if (product(counts).is(1)) return mean(x, axis_range(-std::ssize(counts), 0), true);
  if (const std::optional<Shape> kernel = even_kernel(sizes, counts))
    return call(kRegular[kRank - 1], {x, *kernel, *kernel, Shape(kRank, 0)});
  if (kRank == 2) return adaptive_avg_pool2d(x, counts);
  return cast(adaptive_avg_by_gathering<kRank>(cast(x, compute_type(x.dtype())), counts),
              x.dtype());
}

}  // namespace

Tensor window_sizes(Tensor x, const Windows& windows, bool counts_padding) {
  Tensor total = 1;
  int64_t axis = -std::ssize(windows);
  for (const Window& window : windows) {
    const Dim size = x.size(axis);
    const Dim margin = counts_padding ? window.padding : 0;
    const Tensor start = iota(window.count(size), -window.padding, window.stride);
    const Tensor length = minimum(start + window.kernel, size + margin) - maximum(start, -margin);
    total = total * along(length, axis++, x.rank());
  }
  return total;
}

void add_average_pool_rules(RuleSet& rules) {
  rules.define("aten::avg_pool2d", avg_pool2d);
  rules.add("aten::avg_pool1d", avg_pool1d);
  rules.add("aten::avg_pool2d", avg_pool_by_gathering<2>, Promote::Halves);
  rules.add("aten::avg_pool3d", avg_pool_by_gathering<3>, Promote::Halves);
  rules.add("aten::adaptive_avg_pool1d", adaptive_avg_pool<1>);
  rules.add("aten::adaptive_avg_pool2d", adaptive_avg_pool<2>);
  rules.add("aten::adaptive_avg_pool3d", adaptive_avg_pool<3>);
  rules.define("aten::_adaptive_avg_pool2d", adaptive_avg_pool<2>);
  rules.add("aten::_adaptive_avg_pool2d", adaptive_avg_by_gathering<2>, Promote::Halves);
  rules.alias("aten::_adaptive_avg_pool3d", "aten::adaptive_avg_pool3d");
}

}  // namespace pt2c
