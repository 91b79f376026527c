#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

Tensor relu(Tensor x) { return maximum(x, 0); }

/// Unlike those of `clamp`, the bounds have no say in the dtype.
Tensor hardtanh(Tensor x, Scalar low, Scalar high) {
  if (is_floating(x.dtype())) return clamp(x, low, high);
  return clamp(x, item(cast(low, DType::Int64)), item(cast(high, DType::Int64)));
}

Tensor hardsigmoid(Tensor x) { return clamp(x + 3, 0, 6) / 6; }

Tensor hardswish(Tensor x) { return x * call("aten::hardsigmoid", {x}); }

Tensor hardshrink(Tensor x, Scalar width) { return where(abs(x) <= width, 0, x); }

Tensor softshrink(Tensor x, Scalar width) { return x - clamp(x, -width, width); }

Tensor threshold(Tensor x, Scalar limit, Scalar value) {
  return where(x <= cast(limit, x.dtype()), cast(value, x.dtype()), x);
}

Tensor leaky_relu(Tensor x, Tensor slope) { return where(x > 0, x, x * slope); }

/// `weight` has one slope, or one for each channel.
Tensor prelu(Tensor x, Tensor weight) {
  const bool is_shared = x.rank() < 2 || weight.numel().is(1);
  return call("aten::_prelu_kernel",
              {x, is_shared ? reshape(weight, {}) : along(weight, 0, x.rank() - 1)});
}

Tensor elu(Tensor x, Scalar alpha, Scalar scale, Scalar input_scale) {
  return where(x < 0, expm1(x * input_scale) * (alpha * scale), x * scale);
}

Tensor celu(Tensor x, Scalar alpha) { return call("aten::elu", {x, alpha, 1, 1 / alpha}); }

Tensor selu(Tensor x) { return call("aten::elu", {x, 1.6732632423543772, 1.0507009873554805}); }

Tensor silu(Tensor x) { return x * sigmoid(x); }

/// Both forms are spelled as runtimes expect in order to fuse them.
Tensor gelu(Tensor x, std::string_view approximate) {
  if (approximate != "tanh") return x * 0.5 * (erf(x / M_SQRT2) + 1);
  return x * 0.5 * (tanh((x + pow(x, 3) * 0.044715) * (M_2_SQRTPI * M_SQRT1_2)) + 1);
}

Tensor softplus(Tensor x, Scalar beta, Scalar linear_above) {
  const Tensor z = x * beta;
  return where(z > linear_above, x, log1p(exp(z)) / beta);
}

Tensor mish(Tensor x) { return x * tanh(call("aten::softplus", {x})); }

Tensor log_sigmoid(Tensor x) { return minimum(x, 0) - log1p(exp(-abs(x))); }

Tensors log_sigmoid_forward(Tensor x) { return {call("aten::log_sigmoid", {x}), exp(-abs(x))}; }

Tensor glu(Tensor x, int64_t axis) {
  const Dim half = x.size(axis) / 2;
  const Tensors halves = split(x, {half, half}, axis);
  return halves[0] * sigmoid(halves[1]);
}

}  // namespace

void add_activation_rules(RuleSet& rules) {
  rules.add("aten::relu", relu);
  rules.add("aten::relu6", [](Tensor x) { return call("aten::hardtanh", {x, 0, 6}); });
  rules.add("aten::hardtanh", hardtanh);
  rules.add("aten::hardsigmoid", hardsigmoid, Promote::Halves);
  rules.add("aten::hardswish", hardswish, Promote::Halves);
  rules.add("aten::hardshrink", hardshrink);
  rules.add("aten::softshrink", softshrink, Promote::Halves);
  rules.add("aten::threshold", threshold, Promote::Halves);
  rules.add("aten::leaky_relu", leaky_relu);
  rules.add("aten::_prelu_kernel", leaky_relu);
  rules.add("aten::prelu", prelu);
  rules.add("aten::elu", elu, Promote::Halves);
  rules.add("aten::celu", celu);
  rules.add("aten::selu", selu);
  rules.add("aten::silu", silu);
  rules.add("aten::gelu", gelu, Promote::OpMath);
  rules.add("aten::softplus", softplus, Promote::Halves);
  rules.add("aten::mish", mish, Promote::Halves);
  rules.add("aten::log_sigmoid", log_sigmoid, Promote::Halves);
  rules.add("aten::log_sigmoid_forward", log_sigmoid_forward);
  rules.add("aten::glu", glu);
}

}  // namespace pt2c
