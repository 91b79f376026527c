#include <algorithm>

#include "formats/executorch/edge/op.h"
#include "ops/nn/moments.h"

namespace pt2c::edge {
namespace {

using Sizes = const Shape&;

bool all_are(Sizes sizes, Dim value) {
  return std::all_of(sizes.begin(), sizes.end(), [&](Dim size) { return size.is(value); });
}

/// The kernel passes over NaN, which PyTorch takes for the maximum; and of several, the last.
Tensors max_pool(Tensor x, Sizes /*kernel*/, Sizes /*stride*/, Sizes padding, Sizes dilation,
                 bool /*ceil_mode*/) {
  require(all_are(dilation, 1) || all_are(padding, 0),
          "the kernel skips some windows that are both dilated and padded");
  const Shape shape = result_types()[0].shape;
  const auto pool = [&](Tensor values) {
    Args args = current_arguments();
    args[0] = values;
    return Op(current_operator().name, args)
        .typed({{values.dtype(), shape}, {DType::Int64, shape}});
  };
  if (!is_floating(x.dtype())) return pool(x);
  const Tensor is_nan = isnan(x);
  const Tensor has_nan = cast(pool(cast(is_nan, DType::UInt8))[0], DType::Bool);
  const Tensor places = reshape(iota(x.size(-2) * x.size(-1)), {x.size(-2), x.size(-1)});
  const Tensors best = pool(x);
  return {where(has_nan, NAN, best[0]),
          where(has_nan, pool(where(is_nan, places, -1))[0], best[1])};
}

Tensor average_pool() { return Op::current().in_float32().result(); }

/// For a fractional scale, the kernel misses PyTorch's special cases of equal and doubled sizes.
MaybeTensor resize_nearest(Tensor /*x*/, const std::optional<Shape>& /*sizes*/,
                           const std::optional<std::vector<double>>& scales) {
  const auto is_whole = [](double scale) { return scale == std::floor(scale); };
  if (scales && !std::all_of(scales->begin(), scales->end(), is_whole)) return std::nullopt;
  return Op::current().result();
}

MaybeTensor softmax(Tensor x, int64_t axis, bool half_to_float) {
  if (!is_floating(x.dtype()) || x.rank() == 0 || x.numel().is(0)) return std::nullopt;
  if (half_to_float) x = cast(x, DType::Float32);
  return Op(current_operator().name, {x, x.wrap(axis), false})
      .in_float32()
      .shaped(x.dtype(), x.shape());
}

/// The kernel may take the variance as `mean(x * x) - mean(x) ** 2`, which cancels unless `x` is
/// centred first.
Tensor layer_norm(Tensor x, Sizes normalized_shape, MaybeTensor weight, MaybeTensor bias,
                  double eps) {
  require_elements(x);
  const DType dtype = compute_type(x.dtype());
  const Tensor wide = cast(x, dtype);
  const Tensor centre = mean(wide, trailing_axes(x, normalized_shape), true);
  if (weight) weight = cast(*weight, dtype);
  if (bias) bias = cast(*bias, dtype);
  const Op norm("aten::native_layer_norm", {wide - centre, normalized_shape, weight, bias, eps});
  return cast(norm.typed({wide.type(), centre.type(), centre.type()})[0], x.dtype());
}

/// Centred first, for the same reason.
MaybeTensor group_norm(Tensor x, int64_t groups, MaybeTensor weight, MaybeTensor bias, double eps) {
  if (compute_type(x.dtype()) != DType::Float32 || x.rank() < 2 || x.numel().is(0) || groups < 1)
    return std::nullopt;
  const Dim area = product(sizes_between(x, 2, x.rank()));
  const Dim count = x.size(1) / groups * area;
  // Only the decomposition gives PyTorch's NaNs for a weight that turns out to be infinite.
  if (is_long_sum(count) || (weight && !is_constant(*weight))) return std::nullopt;
  const Tensor rows = reshape(cast(x, DType::Float32), {x.size(0), groups, count});
  const Tensor centred = reshape(rows - mean(rows, {2}, true), x.shape());
  if (weight) weight = cast(*weight, DType::Float32);
  if (bias) bias = cast(*bias, DType::Float32);
  const Op norm("aten::native_group_norm",
                {centred, weight, bias, x.size(0), x.size(1), area, groups, eps});
  const Type statistic{DType::Float32, {x.size(0), groups}};
  return cast(norm.typed({centred.type(), statistic, statistic})[0], x.dtype());
}

}  // namespace

void add_nn_rules(RuleSet& rules) {
  rules.add("aten::max_pool2d_with_indices", max_pool);
  add_for_any_arguments(rules, "aten::avg_pool2d", average_pool);
  rules.add("aten::upsample_nearest2d.vec", resize_nearest).only(kFloatsUpTo32);
  add_kernel(rules, "aten::upsample_bilinear2d.vec").only(kFloatsUpTo32);
  rules.add("aten::_softmax", softmax);
  // For float64, the optimised kernels fail or round to float32.
  constexpr DTypeSet kBelowFloat64 = {DType::Float16, DType::BFloat16, DType::Float32};
  rules.add("aten::_log_softmax", softmax).only(kBelowFloat64);
  rules.add("aten::layer_norm", layer_norm).only(kBelowFloat64);
  rules.add("aten::group_norm", group_norm);
}

}  // namespace pt2c::edge
