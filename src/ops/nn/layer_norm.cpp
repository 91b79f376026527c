// Norms that keep no running statistics: layer, RMS, group and weight norm.

#include "ops/nn/moments.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// Whether a norm may be spelled with a division, which ONNX Runtime then fuses into one kernel.
/// That kernel holds its epsilon as a float, and the fusion swallows casts that it cannot run.
bool is_safe_to_fuse(Tensor x, MaybeTensor weight) {
  return x.dtype() == DType::Float32 && made_by("aten::_to_copy", x) == nullptr && weight &&
         weight->dtype() == DType::Float32;
}

Tensor over_root(Tensor x, Tensor square, bool divides) {
  return divides ? x / sqrt(square) : x * reciprocal(sqrt(square));
}

Tensors native_layer_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                          MaybeTensor bias, double eps) {
  const Moments moments = moments_of(x, trailing_axes(x, normalized_shape));
  const DType dtype = moments.mean.dtype();
  Tensor y =
      over_root(cast(x, dtype) - moments.mean, moments.variance + eps, is_safe_to_fuse(x, weight));
  if (weight) y = y * cast(*weight, dtype);
  if (bias) y = y + cast(*bias, dtype);
  return with_statistics(cast(y, x.dtype()), moments, eps, moments.mean.shape());
}

Tensor layer_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight, MaybeTensor bias,
                  double eps) {
  return call("aten::native_layer_norm", {x, normalized_shape, weight, bias, eps});
}

Tensor padded_mean_square(Tensor x, const Shape& normalized_shape, std::optional<double> eps) {
  x = cast(x, compute_type(x.dtype()));
  return mean(pow(x, 2), trailing_axes(x, normalized_shape), true) + rms_epsilon(x.dtype(), eps);
}

Tensor rms_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                std::optional<double> eps) {
  const Tensor y =
      over_root(cast(x, compute_type(x.dtype())), padded_mean_square(x, normalized_shape, eps),
                is_safe_to_fuse(x, weight));
  return cast(weight ? y * *weight : y, x.dtype());
}

Tensors fused_rms_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                       std::optional<double> eps) {
  return {call("aten::rms_norm", {x, normalized_shape, weight, eps}),
          reciprocal(sqrt(padded_mean_square(x, normalized_shape, eps)))};
}

Tensors native_group_norm(Tensor x, MaybeTensor weight, MaybeTensor bias, Dim batch, Dim channels,
                          Dim area, int64_t groups, double eps) {
  require(groups > 0, "there must be at least one group");
  const Tensor grouped = reshape(x, {batch, groups, channels / groups, area});
  const auto by_group = [&](MaybeTensor vector) {
    return vector ? reshape(*vector, {groups, channels / groups, 1}) : vector;
  };
  const Moments moments = moments_of(grouped, {2, 3});
  const Tensor y = rescale(grouped, moments.mean, moments.inverse_deviation(eps), by_group(weight),
                           by_group(bias));
  return with_statistics(reshape(y, x.shape()), moments, eps, {batch, groups});
}

Tensor group_norm(Tensor x, int64_t groups, MaybeTensor weight, MaybeTensor bias, double eps) {
  const Dim area = product(sizes_between(x, 2, x.rank()));
  return call("aten::native_group_norm",
              {x, weight, bias, x.size(0), x.size(1), area, groups, eps});
}

/// Here an axis of -1 is not the last one: it means that no axis is spared.
Tensor norm_except_dim(Tensor v, int64_t order, int64_t axis) {
  const bool spares_one = axis != -1;
  Ints axes = axis_range(0, v.rank());
  if (spares_one) std::erase(axes, v.wrap(axis));
  if (order == 2) return sqrt(sum(v * v, axes, spares_one));
  if (axes.empty()) return order == 0 ? cast(v != 0, v.dtype()) : abs(v);
  return call("aten::linalg_vector_norm", {v, order, axes, spares_one});
}

Tensors weight_norm_interface(Tensor v, Tensor length, int64_t axis) {
  const Tensor norm = norm_except_dim(cast(v, compute_type(v.dtype())), 2, axis);
  return {cast(v * (cast(length, norm.dtype()) / norm), v.dtype()), norm};
}

}  // namespace

void add_layer_norm_rules(RuleSet& rules) {
  rules.add("aten::native_layer_norm", native_layer_norm);
  rules.add("aten::layer_norm", layer_norm);
  rules.add("aten::rms_norm", rms_norm).also_complex();
  rules.add("aten::_fused_rms_norm", fused_rms_norm);
  rules.add("aten::native_group_norm", native_group_norm);
  rules.add("aten::group_norm", group_norm);
  rules.add("aten::norm_except_dim", norm_except_dim, Promote::Halves);
  rules.add("aten::_weight_norm_interface", weight_norm_interface);
  rules.add("aten::_weight_norm", [](Tensor v, Tensor length, int64_t axis) {
    return weight_norm_interface(v, length, axis)[0];
  });
}

}  // namespace pt2c
