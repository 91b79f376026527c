#pragma once

// Windows that slide over the last axes of a tensor, as in convolution and pooling.

#include "ops/ops.h"

namespace pt2c {

/// How a window moves along one axis.
struct Window {
  Dim kernel;
  Dim stride = 1;
  Dim padding = 0;
  Dim dilation = 1;
  bool ceil_mode = false;

  Dim extent() const { return (kernel - 1) * dilation + 1; }
  /// The padding after an axis of `size` with which every window fits, also in `ceil_mode`.
  Dim end_padding(Dim size) const;
  /// How many windows an axis of `size` has.
  Dim count(Dim size) const;
};

/// One for each of the last axes.
using Windows = std::vector<Window>;

/// Reads ATen's arguments, in which one value stands for all axes and no stride for the kernel.
Windows windows_of(size_t rank, const Shape& kernel, const Shape& stride, const Shape& padding,
                   const Shape& dilation = {1}, bool ceil_mode = false);
/// `values` with one item for each of `rank` axes.
Shape per_axis(const Shape& values, size_t rank);
/// One field of each window.
Shape each(const Windows& windows, Dim Window::*field);

/// The sizes of the last `rank` axes.
Shape last_sizes(Tensor x, size_t rank);
/// The shape of `x` with other sizes for its last axes.
Shape with_last_sizes(Tensor x, const Shape& sizes);
/// The shape of `x` with one element for each window.
Shape slid_shape(Tensor x, const Windows& windows);

/// Which elements of an axis each result reads. Both tensors are `[results, taps]`.
struct Taps {
  /// All inside the axis.
  Tensor positions;
  /// Which taps count; all of them if absent.
  MaybeTensor counts = {};
};

/// A tap in the padding does not count.
Taps taps_of(const Window& window, Dim size);
/// The `count` windows of adaptive pooling. A shorter one repeats its last tap, which does not
/// count.
Taps adaptive_taps(Dim size, Dim count);
/// The kernel of adaptive pooling, if its windows are known to tile the axes evenly.
std::optional<Shape> even_kernel(const Shape& sizes, const Shape& counts);
/// `x` with `axis` replaced by the two axes of `taps`. A tap that does not count reads zero.
Tensor read_taps(Tensor x, int64_t axis, const Taps& taps);
/// `x` with one further axis of size 1 for each axis that follows `axis` among `rank`.
Tensor ending_at(Tensor x, int64_t axis, int64_t rank);

/// Copies every window out: `[..., sizes...]` becomes `[..., kernel..., counts...]`.
Tensor unfold_windows(Tensor x, const Windows& windows);
/// Adds windows up where they overlap: `[..., kernel..., counts...]` becomes `[..., sizes...]`.
Tensor fold_windows(Tensor x, const Windows& windows, const Shape& sizes);

}  // namespace pt2c
