// Resizing by gathers. Positions are computed in the precision that PyTorch's CPU kernels use.

#include "ops/vision/resize.h"
#include "ops/vision/window.h"

namespace pt2c {
namespace {

/// The distance between two results, in input elements.
Tensor step_of(const ResizedAxis& axis, bool align_corners, DType dtype) {
  if (axis.scale) return cast(1 / *axis.scale, dtype);
  if (!align_corners) return cast(axis.from, dtype) / cast(axis.to, dtype);
  const Dim span = (axis.from - 1) * min(axis.to - 1, 1);
  return cast(span, dtype) / cast(max(axis.to - 1, 1), dtype);
}

bool is_fractional(const ResizedAxis& axis) {
  return axis.scale && *axis.scale != std::floor(*axis.scale);
}

/// Whether rounding down could leave the size as it is although the scale is not 1.
bool may_keep_size(const ResizedAxis& axis) {
  return is_fractional(axis) && *axis.scale > 1 && possibly(axis.from == axis.to);
}

Tensor copied_positions(const ResizedAxis& axis, Filter filter, Tensor step) {
  Tensor place = cast(iota(axis.to), step.dtype());
  if (filter == Filter::NearestExact) place = place + 0.5;
  return minimum(cast(cast(place * step, DType::Float32), DType::Int64), axis.from - 1);
}

Tensor blend(Tensor x, int64_t axis, const Taps& taps, Tensor weights) {
  return sum(read_taps(x, axis, taps) * ending_at(weights, axis, x.rank()), {axis + 1});
}

Tensor interpolate(Tensor x, int64_t axis, Filter filter, Tensor source) {
  const Dim last = x.size(axis) - 1;
  if (filter == Filter::Linear) source = maximum(source, 0);
  const Tensor below = minimum(floor(source), last);
  const Tensor fraction = minimum(source - below, 1);
  const Tensor index = cast(below, DType::Int64);
  if (filter == Filter::Linear) {
    const Tensor share = along(fraction, axis, x.rank());
    return index_select(x, axis, index) * (1 - share) +
           index_select(x, axis, minimum(index + 1, last)) * share;
  }
  const Tensor offsets = iota(4, -1);
  return blend(x, axis, {clamp_between(unsqueeze(index, 1) + offsets, 0, last)},
               cubic_weight(abs(unsqueeze(fraction, 1) - offsets), -0.75));
}

int64_t radius_of(Filter filter) {
  if (filter == Filter::Linear) return 1;
  return filter == Filter::Cubic ? 2 : 3;
}

Tensor antialias_weight(Filter filter, Tensor distance) {
  if (filter == Filter::Linear) return 1 - distance;
  if (filter == Filter::Cubic) return cubic_weight(distance, -0.5);
  const Tensor angle = distance * M_PI;
  return where(distance == 0, 1, sin(angle) * sin(angle / 3) * 3 / (angle * angle));
}

/// When shrinking, the filter is stretched by the step, so that every input element counts.
Tensor antialias(Tensor x, int64_t axis, Filter filter, Tensor center, Tensor step) {
  const int64_t radius = radius_of(filter);
  const Tensor stretch = maximum(step, 1);
  const Dim tap_count = to_size(cast(ceil(stretch * radius), DType::Int64)) * 2 + 1;
  center = unsqueeze(center, 1);
  const Tensor positions =
      cast(floor(center - stretch * radius + 0.5), DType::Int64) + iota(tap_count);
  const Tensor distance = abs((positions - center + 0.5) / stretch);
  const Tensor clamped = clamp_between(positions, 0, x.size(axis) - 1);
  const Tensor counts = (clamped == positions) & (distance < radius);
  const Tensor weights = where(counts, antialias_weight(filter, distance), 0);
  const Tensor total = sum(weights, {1}, true);
  return blend(x, axis, {clamped, counts}, weights / where(total == 0, 1, total));
}

Tensor filter_axis(Tensor x, int64_t axis, const Resizing& resizing) {
  const ResizedAxis& sizes = resizing.axes[static_cast<size_t>(axis - 2)];
  // All but the plain cubic filter copy an axis that keeps its size, whatever the scale.
  const bool copies = resizing.antialias || resizing.filter != Filter::Cubic;
  if (sizes.from.is(sizes.to) && (copies || !sizes.scale)) return x;
  Tensor step = step_of(sizes, resizing.align_corners, x.dtype());
  if (copies && may_keep_size(sizes)) step = where(Tensor(sizes.from) == sizes.to, 1, step);
  const Tensor place = cast(iota(sizes.to), x.dtype());
  const Tensor center = (place + 0.5) * step;
  if (resizing.antialias) return antialias(x, axis, resizing.filter, center, step);
  return interpolate(x, axis, resizing.filter,
                     resizing.align_corners ? place * step : center - 0.5);
}

}  // namespace

Tensor cubic_weight(Tensor distance, double a) {
  const Tensor near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  const Tensor far = ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a;
  return where(distance < 1, near, far);
}

Tensor nearest_positions(const Resizing& resizing, const ResizedAxis& axis, DType dtype) {
  const DType precision = dtype == DType::Float64 ? dtype : DType::Float32;
  const Tensor usual = copied_positions(axis, resizing.filter, step_of(axis, false, precision));
  // Small images have a kernel of their own. It always computes in float32, and its plain filter
  // ignores the scale along an axis that keeps or doubles its size.
  constexpr int64_t kLargestSmallImage = 128;
  const bool may_snap = resizing.filter == Filter::Nearest && is_fractional(axis);
  if (resizing.axes.size() != 2 || (!may_snap && precision == DType::Float32)) return usual;
  Tensor step = step_of(axis, false, DType::Float32);
  if (may_snap) {
    const Tensor size = axis.to;
    step = where(size == axis.from, 1, where(size == axis.from * 2, 0.5, step));
  }
  return where(Tensor(resizing.axes[0].to + resizing.axes[1].to) <= kLargestSmallImage,
               copied_positions(axis, resizing.filter, step), usual);
}

MaybeTensor resample(Tensor x, const Resizing& resizing) {
  if (resizing.is_nearest()) {
    // The last axis is the slowest to gather from, so it goes first, before the others grow.
    for (int64_t axis = x.rank() - 1; axis >= 2; --axis) {
      const ResizedAxis& sizes = resizing.axes[static_cast<size_t>(axis - 2)];
      x = index_select(x, axis, nearest_positions(resizing, sizes, x.dtype()));
    }
    return x;
  }
  if (!is_floating(x.dtype())) return resample_bytes(x, resizing);
  Tensor y = cast(x, compute_type(x.dtype()));
  for (int64_t axis = x.rank() - 1; axis >= 2; --axis) y = filter_axis(y, axis, resizing);
  return cast(y, x.dtype());
}

}  // namespace pt2c
