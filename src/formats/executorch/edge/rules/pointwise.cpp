#include <algorithm>

#include "formats/executorch/edge/op.h"
#include "lowering/narrowing.h"

namespace pt2c::edge {
namespace {

/// The decomposition folds what is constant or empty.
bool is_worth_a_kernel(Tensor x) {
  return is_floating(x.dtype()) && !x.is_number() && !is_constant(x) && !x.numel().is(0);
}

MaybeTensor atan2(Tensor y, Tensor x) {
  if (!is_worth_a_kernel(y) || !is_worth_a_kernel(x) || x.dtype() != y.dtype()) return std::nullopt;
  return Op::current().shaped(x.dtype(), broadcast_shape({y, x}));
}

/// For a function of one float tensor and some scalars.
MaybeTensor float_function() {
  const Tensor x(current_arguments()[0].value());
  if (!x.id() || !is_worth_a_kernel(x)) return std::nullopt;
  // The kernels reject a scalar that the tensor's dtype cannot hold.
  for (const Arg& arg : current_arguments()) {
    const double magnitude = std::fabs(arg.real());
    if (arg.value() && arg.value() != x.id()) return std::nullopt;
    if (!std::isinf(magnitude) && !(magnitude <= float_limits(x.dtype()).largest))
      return std::nullopt;
  }
  return Op::current().shaped(x.dtype(), x.shape());
}

Tensor compare(Tensor a, Tensor b) {
  const DType dtype = is_bool(a.dtype()) ? DType::UInt8 : a.dtype();
  return Op(current_operator().name, {cast(a, dtype), cast(b, dtype)}).result();
}

bool is_power_of_two(Tensor x) {
  int exponent = 0;
  constexpr int kSafeExponent = 100;
  return std::fabs(std::frexp(known_value(x).value_or(0), &exponent)) == 0.5 &&
         std::abs(exponent) < kSafeExponent;
}

/// The optimised kernel multiplies by the reciprocal of a lone divisor, so that 49 / 49 is below 1.
/// A divisor that is repeated along a row is really divided by.
Tensor divide(Tensor a, Tensor b) {
  if (!b.numel().is(1) || a.numel().is(1) || is_power_of_two(b)) return Op::current().result();
  const auto last =
      std::find_if(a.shape().rbegin(), a.shape().rend(), [](Dim size) { return !size.is(1); });
  const Shape rows{product({a.shape().begin(), last.base() - 1}), *last};
  const Tensor divisors = expand(reshape(b, {}), {*last});
  return reshape(Op("aten::div.Tensor", {reshape(a, rows), divisors}).shaped(a.dtype(), rows),
                 result_types()[0].shape);
}

Tensor divide_down(Tensor a, Tensor b) {
  return Op("aten::div.Tensor_mode", {a, b, "floor"}).shaped(a.dtype(), broadcast_shape({a, b}));
}

/// The kernel truncates by way of a double, which drops the low bits of an int64.
Tensor divide_toward_zero(Tensor a, Tensor b) {
  if (a.dtype() != DType::Int64)
    return Op("aten::div.Tensor_mode", {a, b, "trunc"}).shaped(a.dtype(), broadcast_shape({a, b}));
  const Tensor down = divide_down(a, b);
  return down + cast((down < 0) & (down * b != a), a.dtype());
}

MaybeTensor floor_divide(Tensor a, Tensor b) {
  const DType dtype = result_type({a, b});
  if (!is_integer(dtype) || is_constant(a) || product(broadcast_shape({a, b})).is(0))
    return std::nullopt;
  return divide_down(cast(a, dtype), cast(b, dtype));
}

/// For integers, the kernel computes in double.
Tensor remainder_toward_zero(Tensor a, Tensor b) {
  return a.dtype() == DType::Int64 ? a - divide_toward_zero(a, b) * b : Op::current().result();
}

/// PyTorch multiplies out small powers too. For integers, the kernel's double would not be exact.
MaybeTensor power(Tensor base, Tensor exponent) {
  if (is_integer(base.dtype())) return std::nullopt;
  if (exponent.rank() == 0 && is_exactly(exponent, 2)) return base * base;
  if (exponent.rank() == 0 && is_exactly(exponent, 3) && !is_half(base.dtype()))
    return base * base * base;
  return Op::current().result();
}

}  // namespace

void add_pointwise_rules(RuleSet& rules) {
  for (const std::string_view op : {"aten::abs",
                                    "aten::acos",
                                    "aten::acosh",
                                    "aten::add.Tensor",
                                    "aten::asin",
                                    "aten::asinh",
                                    "aten::atan",
                                    "aten::atanh",
                                    "aten::bitwise_and.Tensor",
                                    "aten::bitwise_not",
                                    "aten::bitwise_or.Tensor",
                                    "aten::bitwise_xor.Tensor",
                                    "aten::ceil",
                                    "aten::cos",
                                    "aten::cosh",
                                    "aten::erf",
                                    "aten::exp",
                                    "aten::floor",
                                    "aten::isinf",
                                    "aten::isnan",
                                    "aten::log",
                                    "aten::logical_and",
                                    "aten::logical_not",
                                    "aten::logical_or",
                                    "aten::logical_xor",
                                    "aten::maximum",
                                    "aten::minimum",
                                    "aten::mul.Tensor",
                                    "aten::neg",
                                    "aten::reciprocal",
                                    "aten::round",
                                    "aten::sigmoid",
                                    "aten::sin",
                                    "aten::sinh",
                                    "aten::sqrt",
                                    "aten::sub.Tensor",
                                    "aten::tan",
                                    "aten::tanh",
                                    "aten::where.self"}) {
    add_kernel(rules, op);
  }
  for (const std::string_view op :
       {"aten::clamp", "aten::elu", "aten::expm1", "aten::gelu", "aten::hardtanh",
        "aten::leaky_relu", "aten::log10", "aten::log1p", "aten::log2", "aten::relu", "aten::rsqrt",
        "aten::trunc"}) {
    add_for_any_arguments(rules, op, float_function);
  }
  rules.add("aten::atan2", atan2);
  for (const std::string_view op : {"aten::eq.Tensor", "aten::le.Tensor", "aten::lt.Tensor"}) {
    rules.add(op, compare);
  }
  rules.add("aten::div.Tensor", divide);
  rules.add("aten::div.Tensor_mode", [](Tensor a, Tensor b, std::string_view /*trunc*/) {
    return divide_toward_zero(a, b);
  });
  rules.add("aten::floor_divide", floor_divide);
  rules.add("aten::fmod.Tensor", remainder_toward_zero);
  rules.add("aten::pow.Tensor_Tensor", power);
  add_narrowing_rules(rules);
}

}  // namespace pt2c::edge
