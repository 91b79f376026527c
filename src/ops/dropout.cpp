// Layers that are random in training, and plain in evaluation.

#include "ops/ops.h"

namespace pt2c {
namespace {

/// True where an element survives.
Tensor draw_survivors(const Shape& shape, double p) {
  return call("aten::rand", {shape, DType::Float32}) >= p;
}

/// One draw for each channel of each sample.
Shape feature_shape(Tensor x) {
  require(x.rank() >= 2, "dropping whole features takes at least 2 axes");
  Shape shape = sizes_between(x, 0, 2);
  shape.resize(x.shape().size(), 1);
  return shape;
}

Tensor rescale_survivors(Tensor x, Tensor survives, double p) {
  return x * (cast(survives, x.dtype()) * (p == 1 ? 0 : 1 / (1 - p)));
}

/// Sets the dropped elements to where SELU saturates, and restores the mean and the variance.
Tensor saturate_dropped(Tensor x, Tensor survives, double p) {
  if (p == 1) return x * 0;
  constexpr double kSaturation = 1.7580993408473766;
  const double scale = 1 / std::sqrt((kSaturation * kSaturation * p + 1) * (1 - p));
  const Tensor mask = cast(survives, x.dtype());
  return x * (mask * scale) + (mask + (p - 1)) * (kSaturation * scale);
}

struct Dropout {
  std::string_view op;
  bool drops_features;
  Tensor (*apply)(Tensor x, Tensor survives, double p);
};

constexpr Dropout kDropouts[] = {
    {"aten::dropout", false, rescale_survivors},
    {"aten::feature_dropout", true, rescale_survivors},
    {"aten::alpha_dropout", false, saturate_dropped},
    {"aten::feature_alpha_dropout", true, saturate_dropped},
};

Tensors native_dropout(Tensor x, double p, std::optional<bool> training) {
  if (!training.value_or(true)) return {x, full(x.shape(), true, DType::Bool)};
  const Tensor survives = draw_survivors(x.shape(), p);
  return {rescale_survivors(x, survives, p), survives};
}

/// The result and the slopes that were used.
Tensors rrelu(Tensor x, Tensor noise, double lower, double upper, bool training) {
  if (!training) return {call("aten::leaky_relu", {x, (lower + upper) / 2}), noise};
  const Tensor slopes = where(x <= 0, call("aten::uniform", {x, lower, upper}), 1);
  return {x * slopes, slopes};
}

}  // namespace

void add_dropout_rules(RuleSet& rules) {
  for (const Dropout& dropout : kDropouts) {
    const auto drop = [&dropout](Tensor x, double p, bool training) {
      if (!training || p == 0) return x;
      const Shape shape = dropout.drops_features ? feature_shape(x) : x.shape();
      return dropout.apply(x, draw_survivors(shape, p), p);
    };
    rules.add(dropout.op, drop).also_complex();
  }
  rules.add("aten::native_dropout", native_dropout);
  rules.add("aten::rrelu_with_noise_functional", rrelu);
  rules.add("aten::rrelu", [](Tensor x, double lower, double upper, bool training) {
    return rrelu(x, x, lower, upper, training)[0];
  });
}

}  // namespace pt2c
