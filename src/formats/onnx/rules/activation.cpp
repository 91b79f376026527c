#include "formats/onnx/op.h"

namespace pt2c::onnx {
namespace {

Tensor gelu(Tensor x, std::string_view approximate) {
  return Op("Gelu", {x}).with("approximate", approximate).like(x);
}

/// `beta` is left at its default of 0.5. Given that, OpenCV takes any product with it for a
/// HardSwish.
Tensor hardsigmoid(Tensor x) { return Op("HardSigmoid", {x}).with("alpha", 1.0 / 6).like(x); }

Tensor leaky_relu(Tensor x, double slope) {
  return Op("LeakyRelu", {x}).with("alpha", slope).like(x);
}

/// PRelu does not multiply a zero by its slope, which shows if that is not finite.
MaybeTensor prelu(Tensor x, Tensor slope) {
  if (!is_constant(slope)) return std::nullopt;
  return Op("PRelu", {x, slope}).like(x);
}

MaybeTensor elu(Tensor x, double alpha, double scale, double input_scale) {
  if (scale == 1 && input_scale == 1) return Op("Elu", {x}).with("alpha", alpha).like(x);
  if (input_scale == 1) return Op("Selu", {x}).with("alpha", alpha).with("gamma", scale).like(x);
  if (scale == 1 && input_scale == 1 / alpha) return Op("Celu", {x}).with("alpha", alpha).like(x);
  return std::nullopt;
}

Tensor softplus(Tensor x, Scalar beta, double linear_above) {
  // From here on, float32 cannot tell the curve from its asymptote.
  constexpr double kMergesAt = 16;
  const Tensor z = x * beta;
  const Tensor curve = Op("Softplus", {z}).like(x) / beta;
  return linear_above >= kMergesAt ? curve : where(z > linear_above, x, curve);
}

Tensor log_sigmoid(Tensor x) { return -Op("Softplus", {-x}).like(x); }

}  // namespace

// Other dtypes take the decompositions. ONNX Runtime has a Relu for some of them, but fails to load
// a model in which a Clip follows that.
void add_activation_rules(RuleSet& rules) {
  rules.add("aten::relu", [](Tensor x) { return Op("Relu", {x}).like(x); }).only(kFloatsUpTo32);
  rules.add("aten::gelu", gelu).since(20).only(kFloatsUpTo32);
  rules.add("aten::hardsigmoid", hardsigmoid).only(kFloatsUpTo32);
  rules.add("aten::hardswish", [](Tensor x) { return Op("HardSwish", {x}).like(x); })
      .since(14)
      .only(kFloatsUpTo32);
  rules.add("aten::leaky_relu", leaky_relu).only(kFloatsUpTo32);
  rules.add("aten::_prelu_kernel", prelu).only(kFloatsUpTo32);
  rules.add("aten::elu", elu).only(kFloatsUpTo32);
  rules.add("aten::softplus", softplus).only(kFloatsUpTo32);
  rules.add("aten::log_sigmoid", log_sigmoid).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
