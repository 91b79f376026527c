// Activations and norms.

#include <limits>

#include "devices/accelerators/table.h"
#include "formats/litert/op.h"
#include "ops/nn/moments.h"
#include "ops/reduce/long_sums.h"
#include "schema/operator.h"

namespace pt2c::litert {
namespace {

using accelerators::device_has;

MaybeTensor clamp_to(Tensor x, std::optional<Scalar> low, std::optional<Scalar> high) {
  if (!low) return {};
  if (is_exactly(*low, 0) && !high) return Op("RELU", {x}).like(x);
  if (is_exactly(*low, 0) && is_exactly(*high, 6)) return Op("RELU6", {x}).like(x);
  if (is_exactly(*low, -1) && high && is_exactly(*high, 1) && device_has("RELU_N1_TO_1"))
    return Op("RELU_N1_TO_1", {x}).like(x);
  return {};
}

/// XNNPACK's gives NaN beyond 1e26, which a mask reaches and a layer does not.
Tensor logistic(Tensor x) {
  constexpr double kSaturated = 110;
  return Op("LOGISTIC", {facts_of(x).may_be_huge ? clamp(x, -kSaturated, kSaturated) : x}).like(x);
}

MaybeTensor elu(Tensor x, double alpha, double scale, double input_scale) {
  if (alpha != 1 || input_scale != 1) return {};
  return Op("ELU", {x}).like(x) * scale;
}

MaybeTensor gelu(Tensor x, std::string_view approximate) {
  if (!device_has("GELU")) return {};
  return Op("GELU", {x}).with("approximate", approximate == "tanh").like(x);
}

MaybeTensor leaky_relu(Tensor x, Scalar slope) {
  if (!known_value(slope)) return {};
  return Op("LEAKY_RELU", {x}).with("alpha", *known_value(slope)).like(x);
}

MaybeTensor prelu(Tensor x, Tensor slopes) {
  if (x.rank() > 4 || x.rank() == 0 || !same(broadcast_shape({x, slopes}), x.shape())) return {};
  if (!facts_of(slopes).is_fixed) return {};  // At 0, the kernel would hide a slope that is NaN.
  return Op("PRELU", {x, slopes.rank() == 0 ? flatten(slopes) : slopes}).like(x) + nan_of(x);
}

void add_softmax(RuleSet& rules, std::string_view op, std::string_view builtin) {
  rules.add(op, [builtin](Tensor x, int64_t axis, bool half_to_float) -> MaybeTensor {
    if (x.rank() == 0 || x.numel().is(0) || half_to_float || !device_has(builtin)) return {};
    // The GPU takes a vector for a batch.
    if (x.rank() == 1) return flatten(call(current_operator().name, {unsqueeze(x, 0), 1, false}));
    const Tensor rows = move_axis(x, axis, -1);
    Op softmax(builtin, {rows});
    if (builtin == "SOFTMAX") softmax.with("beta", 1.0);
    return move_axis(softmax.like(rows), -1, axis);
  });
}

/// XNNPACK's RSQRT is wrong only at 0.
Tensor over_root_mean_square(Tensor x, const Ints& axes, double eps) {
  const Tensor square = mean(x * x, axes, true) + eps;
  return x * (eps > std::numeric_limits<float>::min() ? Op("RSQRT", {square}).like(square)
                                                      : reciprocal(sqrt(square)));
}

Tensor rms_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                std::optional<double> eps) {
  const Tensor y =
      over_root_mean_square(x, trailing_axes(x, normalized_shape), rms_epsilon(x.dtype(), eps));
  return weight ? y * *weight : y;
}

Tensor layer_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight, MaybeTensor bias,
                  double eps) {
  const Ints axes = trailing_axes(x, normalized_shape);
  Tensor y = over_root_mean_square(x - centre_of(x, axes), axes, eps);
  if (weight) y = y * *weight;
  return bias ? y + *bias : y;
}

}  // namespace

void add_activation_rules(RuleSet& rules) {
  const auto add = [&](std::string_view op, auto rule) { rules.add(op, rule).only(kFloatsUpTo32); };
  add("aten::relu", [](Tensor x) { return Op("RELU", {x}).like(x); });
  add("aten::clamp", clamp_to);
  add("aten::hardswish", [](Tensor x) { return Op("HARD_SWISH", {x}).like(x); });
  add("aten::elu", elu);
  add("aten::gelu", gelu);
  add("aten::leaky_relu", leaky_relu);
  add("aten::_prelu_kernel", prelu);
  rules.add("aten::sigmoid", logistic);
  add_softmax(rules, "aten::_softmax", "SOFTMAX");
  add_softmax(rules, "aten::_log_softmax", "LOG_SOFTMAX");
  rules.add("aten::layer_norm", layer_norm).only({DType::Float32});
  rules.add("aten::rms_norm", rms_norm).only({DType::Float32});
}

}  // namespace pt2c::litert
