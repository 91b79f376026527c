// ONNX holds an epsilon as a float, so float64 is left to the decompositions.

#include "formats/onnx/op.h"
#include "formats/onnx/rules/reduce.h"
#include "ops/nn/moments.h"
#include "ops/reduce/long_sums.h"

namespace pt2c::onnx {
namespace {

/// The dtype in which one operator can take `x` and all of `parameters`.
DType shared_dtype(Tensor x, const std::vector<MaybeTensor>& parameters) {
  DType dtype = x.dtype();
  for (const MaybeTensor& each : parameters) {
    if (each) dtype = promote_types(dtype, each->dtype());
  }
  return dtype;
}

Tensor or_filled(MaybeTensor parameter, const Shape& shape, double neutral, DType dtype) {
  return parameter ? cast(*parameter, dtype) : full(shape, neutral, dtype);
}

std::optional<Tensors> batch_norm(Tensor x, MaybeTensor weight, MaybeTensor bias, Tensor mean,
                                  Tensor variance, double /*momentum*/, double eps) {
  if (x.numel().is(0)) return {};
  const DType dtype = shared_dtype(x, {weight, bias, mean, variance});
  const Tensor y =
      Op("BatchNormalization",
         {cast(x, dtype), or_filled(weight, mean.shape(), 1, dtype),
          or_filled(bias, mean.shape(), 0, dtype), cast(mean, dtype), cast(variance, dtype)})
          .with("epsilon", eps)
          .like(x);
  const Tensor unsaved = full({0}, 0, x.dtype());
  return Tensors{cast(y, x.dtype()), unsaved, unsaved};
}

std::optional<Tensors> layer_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                                  MaybeTensor bias, double eps) {
  if (!has_operator("LayerNormalization") || x.numel().is(0)) return {};
  const DType dtype = shared_dtype(x, {weight, bias});
  const Tensor y =
      Op("LayerNormalization", {cast(x, dtype), or_filled(weight, normalized_shape, 1, dtype),
                                bias ? cast(*bias, dtype) : bias})
          .with("axis", -int64_t{std::ssize(normalized_shape)})
          .with("epsilon", eps)
          .like(x);
  const Moments moments = moments_of(x, trailing_axes(x, normalized_shape));
  return with_statistics(cast(y, x.dtype()), moments, eps, moments.mean.shape());
}

MaybeTensor rms_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                     std::optional<double> eps) {
  if (!has_operator("RMSNormalization") || x.numel().is(0)) return {};
  const DType dtype = shared_dtype(x, {weight});
  const Tensor y =
      Op("RMSNormalization", {cast(x, dtype), or_filled(weight, normalized_shape, 1, dtype)})
          .with("axis", -int64_t{std::ssize(normalized_shape)})
          .with("epsilon", rms_epsilon(x.dtype(), eps))
          .like(x);
  return cast(y, x.dtype());
}

/// The kernel's sums drift. Beyond this, that shows in its variance.
bool has_long_instances(Tensor x) {
  return is_long_sum(x, axis_range(2, x.rank()), 8 * kLongestRun);
}

Tensor normalise_instances(Tensor x, MaybeTensor weight, MaybeTensor bias, double eps) {
  const DType dtype = shared_dtype(x, {weight, bias});
  // The drift of its mean shows much sooner, in a blank image, unless that is centred already.
  constexpr int64_t kLongestUncentred = 128;
  if (const Ints axes = axis_range(2, x.rank()); is_long_sum(x, axes, kLongestUncentred))
    x = x - reduce("ReduceMean", x, axes, true);
  // OpenCV would hand on a convolution's own layout, which its norm takes only for images.
  if (x.rank() == 3 && made_by("aten::convolution", x) != nullptr)
    x = Op("Reshape", {x, constant({0, 0, 0})}).like(x);
  const Tensor y =
      Op("InstanceNormalization", {cast(x, dtype), or_filled(weight, {x.size(1)}, 1, dtype),
                                   or_filled(bias, {x.size(1)}, 0, dtype)})
          .with("epsilon", eps)
          .like(x);
  return cast(y, x.dtype());
}

MaybeTensor instance_norm(Tensor x, MaybeTensor weight, MaybeTensor bias,
                          MaybeTensor /*running_mean*/, MaybeTensor /*running_variance*/,
                          bool use_input_stats, double /*momentum*/, double eps) {
  if (!use_input_stats || x.rank() < 3 || x.numel().is(0) || eps == 0 || has_long_instances(x))
    return {};
  return normalise_instances(x, weight, bias, eps);
}

/// Each group is an instance. ONNX Runtime has no kernel for GroupNormalization, and expands it.
std::optional<Tensors> group_norm(Tensor x, MaybeTensor weight, MaybeTensor bias, Dim batch,
                                  Dim channels, Dim area, int64_t groups, double eps) {
  if (x.numel().is(0) || groups <= 0) return {};
  const Tensor grouped = reshape(x, {batch, groups, channels / groups * area});
  if (has_long_instances(grouped)) return {};
  Tensor y;
  if (channels.is(groups)) {
    y = reshape(normalise_instances(grouped, weight, bias, eps), x.shape());
  } else {
    // Scaling afterwards differs from PyTorch where a computed weight turns out infinite.
    if (weight && !is_constant(*weight)) return {};
    y = reshape(normalise_instances(grouped, {}, {}, eps), x.shape());
    if (weight) y = y * along(*weight, 1, x.rank());
    if (bias) y = y + along(*bias, 1, x.rank());
  }
  return with_statistics(cast(y, x.dtype()), moments_of(grouped, {2}), eps, {batch, groups});
}

}  // namespace

void add_normalisation_rules(RuleSet& rules) {
  rules.add("aten::_native_batch_norm_legit_no_training", batch_norm).only(kFloatsUpTo32);
  rules.add("aten::native_layer_norm", layer_norm).only(kFloatsUpTo32);
  rules.add("aten::rms_norm", rms_norm).only(kFloatsUpTo32);
  rules.add("aten::instance_norm", instance_norm).only(kFloatsUpTo32);
  rules.add("aten::native_group_norm", group_norm).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
