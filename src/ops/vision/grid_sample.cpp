#include "ops/vision/grid_sample.h"

#include "ops/core/check.h"
#include "ops/vision/resize.h"
#include "ops/vision/window.h"

namespace pt2c {
namespace {

/// The elements that each point blends. All are `[batch, points, taps]`.
struct Neighbours {
  Tensor positions;
  Tensor weights;
  Tensor inside;
};

Tensor rounded(Tensor x, const Sampling& sampling) {
  return cast(cast(x, sampling.precision), x.dtype());
}

Tensor within_border(Tensor coordinate, Dim size, const Sampling& sampling) {
  if (sampling.border == Border::Zeros) return coordinate;
  if (sampling.border == Border::Reflect) {
    const double margin = sampling.align_corners ? 0 : 0.5;
    const Dim period = 2 * (sampling.align_corners ? max(size - 1, 1) : size);
    const Tensor phase = fmod(abs(rounded(coordinate + margin, sampling)), period);
    coordinate = rounded(minimum(phase, Tensor(period) - phase) - margin, sampling);
  }
  return clamp_between(coordinate, 0, size - 1);
}

Neighbours neighbours_of(Tensor coordinate, Dim size, const Sampling& sampling) {
  Tensor point = unsqueeze(coordinate, 2);
  Tensor places;
  Tensor weights;
  if (sampling.interpolation == Interpolation::Cubic) {
    places = floor(point) + iota(4, -1);
    weights = cubic_weight(abs(point - places), -0.75);
    places = within_border(places, size, sampling);
  } else {
    point = within_border(point, size, sampling);
    const bool is_linear = sampling.interpolation == Interpolation::Linear;
    places = is_linear ? floor(point) + iota(2) : round(point);
    weights = is_linear ? 1 - abs(point - places) : full_like(point, 1);
  }
  const Tensor inside = (places >= 0) & (places < size);
  return {cast(where(inside, places, 0), DType::Int64), weights, inside};
}

/// `combine` of each tap of `a` with each tap of `b`.
Tensor each_pair(Tensor (*combine)(Tensor, Tensor), Tensor a, Tensor b) {
  return flatten(combine(unsqueeze(a, 3), unsqueeze(b, 2)), 2);
}

Shape sampled_shape(Tensor x, Tensor grid) {
  require(x.rank() > 2 && grid.rank() == x.rank() && possibly(grid.size(-1) == x.rank() - 2),
          "the grid has not one coordinate for each spatial axis");
  return with_last_sizes(x, sizes_between(grid, 1, grid.rank() - 1));
}

/// A grid's coordinate, which runs from -1 to 1, counted in elements.
Tensor in_elements(Tensor coordinate, Dim size, const Sampling& sampling) {
  const Scalar half_span = Tensor(sampling.align_corners ? size - 1 : size) / 2;
  const Tensor scaled = rounded(rounded(coordinate + 1, sampling) * half_span, sampling);
  return sampling.align_corners ? scaled : rounded(scaled - 0.5, sampling);
}

Tensor grid_sample_by_gathering(Tensor x, Tensor grid, int64_t interpolation, int64_t border,
                                bool align_corners) {
  const Shape shape = sampled_shape(x, grid);
  // It would count as a point outside. What PyTorch gives depends on the kernel that it picks.
  if (!is_constant(grid)) check(!has_nan(grid), "the grid of grid_sample has no NaN");
  Sampling sampling = sampling_of(interpolation, border, align_corners);
  // PyTorch computes the coordinates of the narrower floats in that dtype, which moves samples.
  // Only its cubic sampling of volumes does not.
  if (x.rank() == 4 || sampling.interpolation != Interpolation::Cubic)
    sampling.precision = x.dtype();
  const DType wide = compute_type(x.dtype());
  const Tensor points = flatten(cast(grid, wide), 1, -2);
  Tensors coordinates;
  for (const int64_t axis : axis_range(2, x.rank())) {
    // The grid names the last axis first.
    coordinates.push_back(
        in_elements(select(points, 2, x.rank() - 1 - axis), x.size(axis), sampling));
  }
  return cast(reshape(sample_at(cast(x, wide), coordinates, sampling), shape), x.dtype());
}

Tensor grid_sampler_2d(Tensor x, Tensor grid, int64_t interpolation, int64_t border,
                       bool align_corners) {
  return primitive("aten::grid_sampler_2d", {x, grid, interpolation, border, align_corners},
                   {x.dtype(), sampled_shape(x, grid)});
}

Tensor grid_sampler(Tensor x, Tensor grid, int64_t interpolation, int64_t border,
                    bool align_corners) {
  return call(x.rank() == 4 ? "aten::grid_sampler_2d" : "aten::grid_sampler_3d",
              {x, grid, interpolation, border, align_corners});
}

Tensor affine_grid(Tensor theta, const Shape& size, bool align_corners) {
  require(size.size() > 2, "the size has no spatial axis");
  Shape shape(size.begin() + 2, size.end());
  const int64_t rank = std::ssize(shape);
  Tensors columns;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    const Dim length = shape[static_cast<size_t>(axis)];
    const Tensor steps = cast(iota(length, 1 - length, 2), theta.dtype());
    const Tensor line = steps / (align_corners ? max(length - 1, 1) : length);
    columns.push_back(flatten(expand(along(line, axis, rank), shape)));
  }
  columns.push_back(full_like(columns[0], 1));
  shape.insert(shape.begin(), theta.size(0));
  shape.emplace_back(rank);
  return reshape(matmul(stack(columns, 1), transpose(theta, 1, 2)), shape);
}

}  // namespace

Sampling sampling_of(int64_t interpolation, int64_t border, bool align_corners) {
  require(interpolation >= 0 && interpolation <= 2 && border >= 0 && border <= 2,
          "the interpolation or padding mode is unknown");
  return {static_cast<Interpolation>(interpolation), static_cast<Border>(border), align_corners};
}

Tensor sample_at(Tensor x, const Tensors& coordinates, const Sampling& sampling) {
  Neighbours all = neighbours_of(coordinates[0], x.size(2), sampling);
  for (size_t i = 1; i < coordinates.size(); ++i) {
    const Dim size = x.shape()[2 + i];
    const Neighbours next = neighbours_of(coordinates[i], size, sampling);
    all = {each_pair(operator+, all.positions * size, next.positions),
           each_pair(operator*, all.weights, next.weights),
           each_pair(operator&, all.inside, next.inside)};
  }
  const Tensor positions = unsqueeze(all.positions, 1);
  const Shape shape = resized(positions, 1, x.size(1));
  const Tensor index = expand(flatten(positions, 2), {-1, x.size(1), -1});
  const Tensor values = reshape(gather(flatten(x, 2), 2, index), shape);
  return sum(where(unsqueeze(all.inside, 1), values * unsqueeze(all.weights, 1), 0), {3});
}

void add_grid_sample_rules(RuleSet& rules) {
  rules.define("aten::grid_sampler_2d", grid_sampler_2d);
  rules.add("aten::grid_sampler_2d", grid_sample_by_gathering);
  rules.add("aten::grid_sampler_3d", grid_sample_by_gathering);
  rules.add("aten::grid_sampler", grid_sampler);
  rules.alias("aten::_grid_sampler_2d_cpu_fallback", "aten::grid_sampler_2d");
  rules.add("aten::affine_grid_generator", affine_grid, Promote::Halves);
}

}  // namespace pt2c
