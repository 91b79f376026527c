#include <algorithm>

#include "devices/xnnpack/op.h"
#include "ir/facts.h"
#include "ops/quantized/affine.h"

namespace pt2c::xnnpack {
namespace {

Tensor unary(std::string_view kind, Tensor x, Args attributes = {}) {
  require_trust(kind, Trust::ButForNan);
  attributes.emplace_back(x);
  const Tensor y = Op(kind, std::move(attributes)).shaped(x.shape());
  return trust_in(kind) == Trust::Always ? y : y + nan_of(x);
}

Tensor binary(std::string_view kind, Tensor a, Tensor b) {
  require_trust(kind, Trust::ButForNan);
  const Tensor y = Op(kind, {a, b}).shaped(broadcast_shape({a, b}));
  return trust_in(kind) == Trust::Always ? y : y + nan_of(a) + nan_of(b);
}

Tensor clamp(Tensor x, MaybeTensor low, MaybeTensor high) {
  return clamped(x, low ? fixed_value(*low, "a bound") : -INFINITY,
                 high ? fixed_value(*high, "a bound") : INFINITY);
}

Tensor extreme(bool is_maximum, Tensor a, Tensor b) {
  if (known_value(a)) std::swap(a, b);
  if (!known_value(b) || b.rank() > a.rank())
    return binary(is_maximum ? "Maximum" : "Minimum", a, b);
  return is_maximum ? clamp(a, b, {}) : clamp(a, {}, b);
}

/// The node is wrong for the largest floats and for infinity, so their excess gets its own root.
Tensor square_root(Tensor x) {
  require(!needs_exact_result(x), "its result is compared or rounded, and XNNPACK's is not exact");
  constexpr double kLargest = 0x1p120;
  const auto root_up_to = [](Tensor y, double limit) {
    return unary("SquareRoot", clamped(y, -INFINITY, limit));
  };
  const Tensor excess = clamped(x * (1 / kLargest), 1, INFINITY);
  return root_up_to(x, kLargest) * (excess / root_up_to(excess, kLargest));
}

/// The node overflows a little before its result does.
Tensor exponential(Tensor x) { return unary("Square", unary("Exp", x * 0.5)); }

/// With AVX-512, the node gives NaN far beyond where it has reached 0 or 1.
Tensor logistic(Tensor x) { return unary("Sigmoid", clamped(x, -1000, 1000)); }

/// The node for the approximation by tanh would need ExecuTorch 1.5.
Tensor gelu(Tensor x, std::string_view approximation) {
  if (approximation != "tanh") return unary("Gelu", x);
  constexpr double kSlope = 2 * M_2_SQRTPI * M_SQRT1_2;
  const Tensor square = unary("Square", x);
  return x * logistic(x * (square * (0.044715 * kSlope) + kSlope));
}

/// PyTorch has the same special cases.
Tensor power(Tensor x, Tensor exponent) {
  const double n = exponent.rank() == 0 ? fixed_value(exponent, "the exponent") : NAN;
  if (n == 2) return x * x;
  if (n == 3) return x * x * x;
  require(n == -1 || n == -2, "XNNPACK has no such power");
  return 1 / (n == -1 ? x : x * x);
}

Tensor leaky_relu(Tensor x, Tensor slope) {
  const double factor = fixed_value(slope, "the slope");
  require(std::isfinite(static_cast<float>(factor)), "the slope is not finite");
  return unary("LeakyReLU", x, {factor});
}

Tensor prelu(Tensor x, Tensor slopes) {
  const auto is_finite = [](Element each) { return std::isfinite(each.real); };
  require(std::ranges::all_of(stored(slopes, "weight").elements(), is_finite),
          "a slope is not finite");
  return binary("PReLU", x, slopes);
}

Tensor elu(Tensor x, Tensor alpha, Tensor scale, Tensor input_scale) {
  const double limit = fixed_value(alpha, "`alpha`");
  require(limit > 0 && std::isnormal(static_cast<float>(limit)) && is_exactly(input_scale, 1),
          "XNNPACK's ELU has a positive `alpha` and no other parameter");
  return unary("ELU", x, {limit}) * scale;
}

Tensor convert(Tensor x, DType dtype) {
  constexpr DTypeSet kConverted = {DType::Float32, DType::Float16};
  require(kConverted.contains(x.dtype()) && kConverted.contains(dtype),
          "XNNPACK converts only between float32 and float16");
  return Op("Convert", {x}).shaped(x.shape(), dtype);
}

Tensor quantize(Tensor x) {
  const Quantizer quantizer = Quantizer::from(current_arguments());
  const Quantization codes = Quantization::of(quantizer);
  const auto value_at = [&](int64_t code) {
    return static_cast<double>(code - codes.zero) * codes.scale;
  };
  // Clamped even to the whole range, since a large value would overflow on its way to a code.
  x = clamped(cast(x, DType::Float32), value_at(std::max<int64_t>(quantizer.low, INT8_MIN)),
              value_at(std::min<int64_t>(quantizer.high, INT8_MAX)));
  return Op("Convert", {x}).quantized(codes).shaped(x.shape());
}

/// A filter's codes become the floats that it is stored as.
Tensor dequantize_stored(Tensor codes, Tensor scales, MaybeTensor zeros, int64_t axis) {
  const auto is_zero = [](Element each) { return each.real == 0; };
  require(!zeros || std::ranges::all_of(stored(*zeros, "zero point").elements(), is_zero),
          "its weight has zero points");
  std::vector<float> factors;
  for (const Element each : stored(scales, "scale").elements())
    factors.push_back(static_cast<float>(each.real));
  require(factors.size() == 1 || codes.size(axis).is(factors.size()), "it lacks scales");
  const Constant floats = stored(codes, "operand").cast_to(DType::Float32);
  return cast(constant_like(codes, floats.scaled(codes.wrap(axis), std::move(factors))),
              result_types()[0].dtype);
}

Tensor dequantize(Tensor codes, Tensor scale, Tensor zero) {
  if (is_constant(codes) && is_exactly(zero, 0)) return dequantize_stored(codes, scale, zero, 0);
  require(codes.dtype() == DType::Int8, "it is not quantised to int8");
  codes = as_quantized(codes, Quantization::of(Quantizer::from(current_arguments())));
  return cast(Op("Convert", {codes}).shaped(codes.shape()), result_types()[0].dtype);
}

}  // namespace

void add_pointwise_rules(RuleSet& rules) {
  const auto add = [&](std::string_view op, auto rule) { add_float_rule(rules.add(op, rule)); };
  using Row = std::pair<std::string_view, std::string_view>;
  for (const auto& [op, kind] :
       {Row{"aten::abs", "Abs"}, Row{"aten::ceil", "Ceiling"}, Row{"aten::floor", "Floor"},
        Row{"aten::hardswish", "Hardswish"}, Row{"aten::neg", "Negate"},
        Row{kSigmoidOrNan, "Sigmoid"}, Row{"aten::tanh", "Tanh"}}) {
    add(op, [name = kind](Tensor x) { return unary(name, x); });
  }
  for (const auto& [op, kind] :
       {Row{"aten::add.Tensor", "Add"}, Row{"aten::sub.Tensor", "Subtract"},
        Row{"aten::mul.Tensor", "Multiply"}, Row{"aten::div.Tensor", "Div"}}) {
    add(op, [name = kind](Tensor a, Tensor b) { return binary(name, a, b); });
  }
  add("aten::maximum", [](Tensor a, Tensor b) { return extreme(true, a, b); });
  add("aten::minimum", [](Tensor a, Tensor b) { return extreme(false, a, b); });
  add("aten::clamp", clamp);
  add("aten::reciprocal", [](Tensor x) { return 1 / x; });
  add("aten::sqrt", square_root);
  add("aten::sigmoid", logistic);
  add("aten::exp", exponential);
  add("aten::pow.Tensor_Tensor", power);
  add("aten::gelu", gelu);
  add("aten::leaky_relu", leaky_relu);
  add("aten::_prelu_kernel", prelu);
  add("aten::elu", elu);
  rules.add("aten::_to_copy", convert);
  rules.add(kQuantize, quantize).arity.reset();
  rules.add(kDequantize, dequantize).arity.reset();
  rules.add(kDequantizeChannels, dequantize_stored).arity.reset();
}

}  // namespace pt2c::xnnpack
