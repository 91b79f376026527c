#include "ops/vision/window.h"

namespace pt2c {
namespace {

/// Where each element of an axis of `size` finds its shares among `[kernel * count]` elements.
Taps shares_of(const Window& window, Dim count, Dim size) {
  const Tensor tap = iota(window.kernel);
  const Tensor start = unsqueeze(iota(size, window.padding), 1) - tap * window.dilation;
  const Tensor index = clamp_between(truncated_div(start, window.stride), 0, count - 1);
  return {tap * count + index, index * window.stride == start};
}

}  // namespace

Dim Window::end_padding(Dim size) const {
  if (!ceil_mode) return padding;
  // A last window may overhang, but may not start in the padding.
  const Dim most = min(padding + stride, extent()) - 1;
  if (!size.is_static()) return most;
  const Dim unused = (size + padding + most - extent()) % stride;
  return max(most - unused, padding);
}

Dim Window::count(Dim size) const {
  return (size + padding + end_padding(size) - extent()) / stride + 1;
}

Shape per_axis(const Shape& values, size_t rank) {
  if (values.size() == 1) return Shape(rank, values[0]);
  require(values.size() == rank, "a list has neither one value nor one for each axis");
  return values;
}

Windows windows_of(size_t rank, const Shape& kernel, const Shape& stride, const Shape& padding,
                   const Shape& dilation, bool ceil_mode) {
  const Shape kernels = per_axis(kernel, rank);
  const Shape strides = stride.empty() ? kernels : per_axis(stride, rank);
  const Shape paddings = per_axis(padding, rank);
  const Shape dilations = per_axis(dilation, rank);
  Windows windows;
  for (size_t i = 0; i < rank; ++i) {
    require(possibly(kernels[i] > 0 && strides[i] > 0 && dilations[i] > 0 && paddings[i] >= 0),
            "a kernel size, stride, dilation or padding is out of range");
    windows.push_back({kernels[i], strides[i], paddings[i], dilations[i], ceil_mode});
  }
  return windows;
}

Shape each(const Windows& windows, Dim Window::*field) {
  Shape values;
  for (const Window& window : windows) values.push_back(window.*field);
  return values;
}

Shape last_sizes(Tensor x, size_t rank) {
  return sizes_between(x, x.rank() - static_cast<int64_t>(rank), x.rank());
}

Shape with_last_sizes(Tensor x, const Shape& sizes) {
  Shape shape = sizes_between(x, 0, x.rank() - std::ssize(sizes));
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return shape;
}

Shape slid_shape(Tensor x, const Windows& windows) {
  Shape counts = last_sizes(x, windows.size());
  for (size_t i = 0; i < windows.size(); ++i) {
    counts[i] = windows[i].count(counts[i]);
    require(possibly(counts[i] > 0), "the window is larger than the padded input");
  }
  return with_last_sizes(x, counts);
}

Taps taps_of(const Window& window, Dim size) {
  const Tensor starts = iota(window.count(size), -window.padding, window.stride);
  const Tensor positions = unsqueeze(starts, 1) + iota(window.kernel, 0, window.dilation);
  if (window.padding.is(0) && window.end_padding(size).is(0)) return {positions};
  const Tensor clamped = clamp_between(positions, 0, size - 1);
  return {clamped, clamped == positions};
}

Taps adaptive_taps(Dim size, Dim count) {
  if ((size % count).is(0)) return {reshape(iota(size), {count, size / count})};
  const Tensor scaled = unsqueeze(iota(count), 1) * size;
  const Tensor last = truncated_div(scaled + (size - 1), count);
  const Tensor positions = truncated_div(scaled, count) + iota(ceil_div(size, count) + 1);
  return {minimum(positions, last), positions <= last};
}

std::optional<Shape> even_kernel(const Shape& sizes, const Shape& counts) {
  Shape kernel;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (counts[i].is(0) || !(sizes[i] % counts[i]).is(0)) return std::nullopt;
    kernel.push_back(sizes[i] / counts[i]);
  }
  return static_sizes(kernel) ? std::optional(kernel) : std::nullopt;
}

Tensor ending_at(Tensor x, int64_t axis, int64_t rank) {
  Shape shape = x.shape();
  shape.resize(shape.size() + static_cast<size_t>(rank - 1 - wrap_axis(axis, rank)), 1);
  return reshape(x, shape);
}

Tensor read_taps(Tensor x, int64_t axis, const Taps& taps) {
  const Tensor values = index_select(x, axis, taps.positions);
  if (!taps.counts) return values;
  return where(ending_at(*taps.counts, axis, x.rank()), values, cast(0, x.dtype()));
}

Tensor unfold_windows(Tensor x, const Windows& windows) {
  const int64_t first = x.rank() - std::ssize(windows);
  Ints order = axis_range(0, first);
  Ints count_axes;
  int64_t axis = first;
  for (const Window& window : windows) {
    x = read_taps(x, axis, taps_of(window, x.size(axis)));
    count_axes.push_back(axis++);
    order.push_back(axis++);
  }
  order.insert(order.end(), count_axes.begin(), count_axes.end());
  return permute(x, order);
}

Tensor fold_windows(Tensor x, const Windows& windows, const Shape& sizes) {
  const int64_t rank = std::ssize(windows);
  const int64_t first = x.rank() - 2 * rank;
  Ints order = axis_range(0, first);
  for (const int64_t axis : axis_range(first, first + rank))
    order.insert(order.end(), {axis, axis + rank});
  x = permute(x, order);
  for (size_t i = 0; i < windows.size(); ++i) {
    const int64_t axis = first + static_cast<int64_t>(i);
    const Taps shares = shares_of(windows[i], x.size(axis + 1), sizes[i]);
    x = sum(read_taps(flatten(x, axis, axis + 1), axis, shares), {axis + 1});
  }
  return x;
}

}  // namespace pt2c
