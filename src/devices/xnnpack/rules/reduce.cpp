// XNNPACK's one reduction here is the mean over the two axes before the last.

#include "devices/xnnpack/rules/reduce.h"

#include <limits>

#include "ir/facts.h"
#include "ops/core/check.h"
#include "ops/nn/moments.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/long_sums.h"

namespace pt2c::xnnpack {
namespace {

constexpr int64_t kKeepAxes = 0x40;
/// The kernels add one row after another, so in float32 the error grows with their number.
constexpr int64_t kLongestSum = 1 << 18;

/// `[before, 1, along, after]`, where the axes from `first` to `last` are those `along`.
Shape as_image(Tensor x, int64_t first, int64_t last) {
  return {product(sizes_between(x, 0, first)), 1, product(sizes_between(x, first, last + 1)),
          product(sizes_between(x, last + 1, x.rank()))};
}

/// `[before, 1, steps, lanes]`, where the axes from `first` on make up the last two. The node is
/// fast only across many lanes, and a product only over few.
Shape as_lanes(Tensor x, int64_t first) {
  constexpr int64_t kFewestSteps = 4;
  constexpr int64_t kLongestProduct = 4096;
  const Shape image = as_image(x, first, x.rank() - 1);
  const int64_t count = image[2].static_value().value_or(1);
  for (const int64_t lanes : {64, 32, 16}) {
    if (count % lanes == 0 && count / lanes >= kFewestSteps)
      return {image[0], 1, count / lanes, lanes};
  }
  return count > 1 && count <= kLongestProduct ? Shape{image[0], 1, 1, count} : image;
}

/// The sum or the mean of the last axis. It needs no reshape, and so takes any number of
/// dynamic sizes.
Tensor sum_by_product(Tensor x, bool is_mean) {
  const int64_t count = fixed(x.size(-1), "the number of elements that it reduces");
  require(count <= kLongestSum, "it adds too many elements");
  const std::vector<double> shares(count, is_mean ? 1 / static_cast<double>(count) : 1);
  return count == 1 ? x : call("aten::linear", {x, constant(shares, {1, count}, x.dtype())});
}

/// For the shape that `as_lanes` gives. Keeps the axes.
Tensor mean_of_lanes(Tensor x) {
  return sum_by_product(x.size(2).is(1) ? x : averaged(x, {1, 2}, resized(x, 2, 1)), true);
}

Tensor plain_mean(Tensor x, const Ints& axes, const Shape& result) {
  if (axes[0] + std::ssize(axes) < x.rank()) return averaged(x, axes, result);
  const Shape lanes = as_lanes(x, axes[0]);
  if (axes.size() == 1 && (lanes[2].is(1) || !can_reshape_to(lanes) || !can_reshape_to(result)))
    return reshape(sum_by_product(x, true), result);
  return reshape(mean_of_lanes(reshape(x, lanes)), result);
}

Tensor kept_mean(Tensor x, const Ints& axes) {
  return plain_mean(x, axes, reduced_shape(x, axes, true));
}

/// A product with ones, which unlike a mean times the count is exact for whole numbers.
Tensor exact_sum(Tensor x, const Ints& axes) {
  require(axes.back() - axes[0] < std::ssize(axes), "the axes that it reduces are not neighbours");
  const Shape result = reduced_shape(x, axes, true);
  if (axes[0] == x.rank() - 1) return sum_by_product(x, false);
  const Shape image = as_image(x, axes[0], axes.back());
  if (image[3].is(1))
    return reshape(sum_by_product(reshape(x, {image[0], image[2]}), false), result);
  const int64_t count = fixed(image[2], "the number of terms");
  require(count <= kLongestSum, "it adds too many elements");
  const Tensor ones = constant(std::vector<double>(count, 1), {1, 1, count}, x.dtype());
  return reshape(matmul(ones, reshape(x, {image[0], count, image[3]})), result);
}

Tensor average(Tensor x, const Ints& axes, bool /*keep_axes*/) {
  const Shape result = result_types()[0].shape;
  // No reshape divides dynamic axes into stages.
  if (!reduced_count(x, axes).is_static() && is_long_sum(x, axes) && !needs_exact_result(x))
    return reshape(refined_mean(x, axes, kept_mean), result);
  const MaybeTensor y = accurate_mean(x, axes, kept_mean, exact_sum);
  return y ? reshape(*y, result) : plain_mean(x, axes, result);
}

Tensor total(Tensor x, const Ints& axes, bool /*keep_axes*/) {
  const Reduction by_mean = [](Tensor terms, const Ints& along) {
    return kept_mean(terms, along) * fixed(reduced_count(terms, along), "the number of terms");
  };
  const Reduction add = facts_of(x).is_rounded ? by_mean : exact_sum;
  return reshape(is_long_sum(x, axes) ? sum_in_stages(x, axes, add) : add(x, axes),
                 result_types()[0].shape);
}

/// Each run of the axes from `first` on, perhaps centred, over its root mean square. One reshape
/// serves all means.
Tensor standardised(Tensor x, int64_t first, double eps, bool centres = true) {
  const Ints axes = axis_range(first, x.rank());
  const bool has_lanes = can_reshape_to(x.shape()) && can_reshape_to(as_lanes(x, first));
  const bool is_long = is_long_sum(x, axes, 8 * kLongestRun);
  Tensor rows = has_lanes && !is_long ? reshape(x, as_lanes(x, first)) : x;
  const auto mean_of = [&](Tensor y) {
    if (!is_long) return has_lanes ? mean_of_lanes(y) : kept_mean(y, axes);
    return sum_in_stages(y, axes, exact_sum) / reduced_count(y, axes);
  };
  if (centres) {
    rows = rows - mean_of(rows);
    // What the mean's rounding leaves of equal elements would be magnified.
    rows = rows - mean_of(rows);
  }
  const Tensor square = mean_of(rows * rows) + eps;
  // The node is wrong only at 0, and at infinity, where a layer norm gives NaN anyway.
  const bool is_positive =
      eps > std::numeric_limits<float>::min() && trust_in("ReciprocalSquareRoot") == Trust::Always;
  current_demand() = {};  // PyTorch's own norm is not exact either.
  const Tensor factor = is_positive && centres
                            ? Op("ReciprocalSquareRoot", {square}).shaped(square.shape())
                            : reciprocal(sqrt(square));
  return reshape(rows * factor, x.shape());
}

Tensor rms_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                std::optional<double> eps) {
  const Tensor y =
      standardised(x, trailing_axes(x, normalized_shape)[0], rms_epsilon(x.dtype(), eps), false);
  return weight ? y * *weight : y;
}

Tensor layer_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight, MaybeTensor bias,
                  double eps) {
  Tensor y = standardised(x, trailing_axes(x, normalized_shape)[0], eps);
  if (weight) y = y * *weight;
  return bias ? y + *bias : y;
}

Tensor group_norm(Tensor x, int64_t groups, MaybeTensor weight, MaybeTensor bias, double eps) {
  require(groups > 0 && x.rank() > 1, "it has no groups");
  if (weight) stored(*weight, "weight");
  const Dim count = product(sizes_between(x, 1, x.rank())) / groups;
  Tensor y = reshape(standardised(reshape(x, {x.size(0) * groups, count}), 1, eps), x.shape());
  if (weight) y = y * along(*weight, 1, x.rank());
  return bias ? y + along(*bias, 1, x.rank()) : y;
}

Tensor softmax(Tensor x, int64_t axis, bool half_to_float) {
  require_trust("Softmax");
  require(x.rank() > 0 && !half_to_float, "it has no axis, or changes the dtype");
  const Tensor rows = move_axis(x, axis, -1);
  return move_axis(Op("Softmax", {rows}).shaped(rows.shape()), -1, axis);
}

Tensor multiply_matrices(Tensor a, Tensor b) {
  require_trust("BatchMatrixMultiply");
  // XNNPACK's optimiser folds a transpose into the second operand, and so changes the first too.
  if (a.is(b)) return -matmul(a, -b);
  // The node fails on a sum of no terms. Other sizes that are 0 leave nothing to compute.
  if (static_sizes(result_types()[0].shape) && may_be_zero(a.size(-1))) {
    a = call("aten::constant_pad_nd", {a, Ints{0, 1}, 0});
    b = call("aten::constant_pad_nd", {b, Ints{0, 0, 0, 1}, 0});
  }
  return Op("BatchMatrixMultiply", {a, b}).shaped(result_types()[0].shape);
}

}  // namespace

Tensor averaged(Tensor x, const Ints& axes, const Shape& result, const Quantization& output) {
  require_trust("GlobalAvgPooling2d");
  require(surely(reduced_count(x, axes) <= kLongestSum), "it may add too many elements");
  require(axes.back() - axes[0] < std::ssize(axes), "the axes that it reduces are not neighbours");
  if (x.rank() < 3 || axes != Ints{x.rank() - 3, x.rank() - 2})
    x = reshape(x, as_image(x, axes[0], axes.back()));
  const Shape kept = reduced_shape(x, {-3, -2}, true);
  const Shape dropped = reduced_shape(x, {-3, -2}, false);
  Op op("GlobalAvgPooling2d", {x});
  op.quantized(output);
  if (same(result, dropped)) return op.shaped(dropped);
  return reshape(op.flags(kKeepAxes).shaped(kept), result);
}

void add_reduce_rules(RuleSet& rules) {
  add_float_rule(rules.add("aten::mean.dim", average));
  add_float_rule(rules.add("aten::sum.dim_IntList", total));
  add_float_rule(rules.add("aten::layer_norm", layer_norm));
  add_float_rule(rules.add("aten::rms_norm", rms_norm));
  add_float_rule(rules.add("aten::group_norm", group_norm));
  add_float_rule(rules.add("aten::_softmax", softmax));
  add_float_rule(rules.add("aten::matmul", multiply_matrices));
}

}  // namespace pt2c::xnnpack
