// Resize and GridSample, for the arguments with which they read where PyTorch does.

#include "ops/vision/resize.h"

#include <algorithm>

#include "formats/onnx/op.h"
#include "ops/vision/grid_sample.h"
#include "ops/vision/window.h"

namespace pt2c::onnx {
namespace {

/// The factor by which an axis grows, if it is a whole number or the reciprocal of a power of two.
/// From such a one, Resize derives the same size and positions as PyTorch.
std::optional<double> exact_scale(const ResizedAxis& axis) {
  const int64_t growth = (axis.to / axis.from).static_value().value_or(0);
  const double scale = axis.scale.value_or(static_cast<double>(growth));
  if (scale <= 0 || scale > INT32_MAX || 1 / scale > INT32_MAX) return std::nullopt;
  if (scale == std::floor(scale) && axis.to.is(axis.from * std::llround(scale))) return scale;
  const bool halves = scale < 1 && scale == std::exp2(std::ilogb(scale));
  if (halves && axis.to.is(axis.from / std::llround(1 / scale))) return scale;
  return std::nullopt;
}

/// Whether the scale is the ratio of the sizes, which is what Resize takes when it is given sizes.
bool follows_sizes(const ResizedAxis& axis) {
  if (!axis.scale) return true;
  const std::optional<int64_t> from = axis.from.static_value();
  return from && axis.to.is_static() &&
         static_cast<double>(*from) * *axis.scale == static_cast<double>(axis.to.constant_term());
}

/// Whether Resize, rounding `place / scale` down, copies the same elements as PyTorch.
bool copies_alike(const Resizing& resizing, const ResizedAxis& axis) {
  if (const std::optional<double> scale = exact_scale(axis)) {
    if (resizing.filter == Filter::NearestExact) return *scale >= 1;
    // A step that is rounded down may fall short of a whole position.
    if (static_cast<double>(static_cast<float>(1 / *scale)) * *scale >= 1) return true;
  }
  const std::optional<Ints> sizes = static_sizes({axis.from, axis.to});
  if (!sizes) return false;
  const auto [from, to] = std::pair((*sizes)[0], (*sizes)[1]);
  const auto wanted = known_elements(nearest_positions(resizing, axis, DType::Float32));
  const float scale = static_cast<float>(to) / static_cast<float>(from);
  for (int64_t place = 0; wanted && place < to; ++place) {
    const int64_t exact = place * from / to;
    const auto rounded = static_cast<int64_t>(static_cast<float>(place) / scale);
    if (rounded != exact || (*wanted)[static_cast<size_t>(place)].integer != exact) return false;
  }
  return wanted.has_value();
}

MaybeTensor resize(Tensor x, const Resizing& resizing) {
  const bool is_nearest = resizing.is_nearest();
  const bool has_kernel =
      kFloatsUpTo32.contains(x.dtype()) || (is_nearest && x.dtype() == DType::UInt8);
  if (!has_kernel || x.numel().is(0)) return {};
  std::vector<double> scales = {1, 1};
  for (const ResizedAxis& axis : resizing.axes) {
    if (is_nearest && !copies_alike(resizing, axis)) return {};
    if (const std::optional<double> scale = exact_scale(axis)) scales.push_back(*scale);
  }
  const bool by_scales = std::ssize(scales) == x.rank();
  if (!by_scales && !std::all_of(resizing.axes.begin(), resizing.axes.end(), follows_sizes))
    return {};

  const Shape shape = with_last_sizes(x, resizing.sizes());
  Op op = by_scales ? Op("Resize", {x, Arg(), constant(scales, {x.rank()}, DType::Float32)})
                    : Op("Resize", {x, Arg(), Arg(), vector_of(shape)});
  if (is_nearest) {
    op.with("mode", "nearest").with("nearest_mode", "floor");
    return op.with("coordinate_transformation_mode", "asymmetric").shaped(shape);
  }
  op.with("mode", resizing.filter == Filter::Linear ? "linear" : "cubic");
  op.with("coordinate_transformation_mode",
          resizing.align_corners ? "align_corners" : "half_pixel");
  return op.shaped(shape);
}

MaybeTensor grid_sample(Tensor x, Tensor grid, int64_t interpolation, int64_t border,
                        bool align_corners) {
  constexpr std::string_view kModes[] = {"linear", "nearest", "cubic"};
  constexpr std::string_view kModesBefore20[] = {"bilinear", "nearest", "bicubic"};
  constexpr std::string_view kBorders[] = {"zeros", "border", "reflection"};
  const Sampling sampling = sampling_of(interpolation, border, align_corners);
  // ONNX Runtime has no cubic sampling of volumes. And it moves a cubic sample's centre inside the
  // border, where PyTorch moves only its taps.
  const bool is_cubic = sampling.interpolation == Interpolation::Cubic;
  if (is_cubic && (x.rank() != 4 || sampling.border != Border::Zeros)) return {};
  // Between aligned corners that coincide, its reflection divides by zero.
  for (const Dim size : sizes_between(x, 2, x.rank())) {
    if (sampling.border == Border::Reflect && align_corners && possibly(size == 1)) return {};
  }
  if (x.numel().is(0)) return {};
  // Far outside, its neighbours coincide in float32, and their weights vanish.
  if (sampling.border == Border::Reflect) grid = fmod(grid, 4);
  if (sampling.border != Border::Reflect && sampling.border != Border::Zeros)
    grid = call("aten::clamp", {grid, -1, 1});
  return Op("GridSample", {x, grid})
      .with("mode", (target_opset() < 20 ? kModesBefore20 : kModes)[interpolation])
      .with("padding_mode", kBorders[border])
      .with("align_corners", align_corners)
      .shaped(with_last_sizes(x, sizes_between(grid, 1, grid.rank() - 1)));
}

}  // namespace

void add_resize_rules(RuleSet& rules) {
  add_for_every_resizing(rules, resize, /*with_antialiasing=*/false);
  rules.add("aten::grid_sampler_2d", grid_sample).only({DType::Float32}).since(16);
  rules.add("aten::grid_sampler_3d", grid_sample).only({DType::Float32}).since(20);
}

}  // namespace pt2c::onnx
