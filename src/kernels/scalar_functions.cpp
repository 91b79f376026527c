#include "kernels/scalar_functions.h"

#include <cmath>
#include <functional>

namespace pt2c {
namespace {

using Result = std::optional<Element>;

Element truth(bool value) { return Element::of_integer(value ? 1 : 0); }

/// Unsigned, so that overflow wraps as it does in PyTorch.
template <typename Operation>
Result on_bits(Element a, Element b) {
  const uint64_t bits =
      Operation()(static_cast<uint64_t>(a.integer), static_cast<uint64_t>(b.integer));
  return Element::of_integer(static_cast<int64_t>(bits));
}

template <typename Operation>
Result arithmetic(Element a, Element b) {
  return a.is_real ? Element::of_real(Operation()(a.real, b.real)) : on_bits<Operation>(a, b);
}

template <bool kWantsLarger>
Result extreme(Element a, Element b) {
  return (kWantsLarger ? is_less(b, a) : is_less(a, b)) || std::isnan(a.real) ? a : b;
}

bool is_equal(Element a, Element b) { return a.real == b.real && a.integer == b.integer; }

template <double (*kFunction)(double)>
Result real_function(Element a, Element /*unused*/) {
  return Element::of_real(kFunction(a.real));
}

Result negate(Element a, Element /*unused*/) {
  return a.is_real ? Element::of_real(-a.real) : on_bits<std::minus<>>({}, a);
}

Result magnitude(Element a, Element b) { return std::signbit(a.real) ? negate(a, b) : a; }

Result power(Element a, Element b) {
  if (a.is_real) return Element::of_real(std::pow(a.real, b.real));
  if (b.integer < 0 && a.integer != 1 && a.integer != -1) return Element::of_integer(0);
  uint64_t product = 1;
  auto square = static_cast<uint64_t>(a.integer);
  for (auto bits = static_cast<uint64_t>(b.integer); bits != 0; bits /= 2, square *= square) {
    if (bits % 2 != 0) product *= square;
  }
  return Element::of_integer(static_cast<int64_t>(product));
}

/// As unsigned where it can be, for uint64.
template <typename Operation>
Result divided(Element a, Element b) {
  if (b.integer == 0) return std::nullopt;
  if (a.real >= 0 && b.real > 0) return on_bits<Operation>(a, b);
  // The quotient of the lowest int64 and -1 would overflow.
  if (b.integer == -1) return negate(Element::of_integer(Operation()(a.integer, int64_t{1})), b);
  return Element::of_integer(Operation()(a.integer, b.integer));
}

Result truncated_remainder(Element a, Element b) {
  return a.is_real ? Element::of_real(std::fmod(a.real, b.real)) : divided<std::modulus<>>(a, b);
}

}  // namespace

const std::unordered_map<std::string_view, ScalarFunction>& scalar_functions() {
  using E = Element;
  static const std::unordered_map<std::string_view, ScalarFunction> kFunctions{
      {"aten::logical_not", [](E a, E) -> Result { return truth(a.integer == 0); }},
      {"aten::isnan", [](E a, E) -> Result { return truth(std::isnan(a.real)); }},
      {"aten::isinf", [](E a, E) -> Result { return truth(std::isinf(a.real)); }},
      {"aten::div.Tensor", [](E a, E b) -> Result { return E::of_real(a.real / b.real); }},
      {"aten::reciprocal", [](E a, E) -> Result { return E::of_real(1 / a.real); }},
      {"aten::add.Tensor", arithmetic<std::plus<>>},
      {"aten::sub.Tensor", arithmetic<std::minus<>>},
      {"aten::mul.Tensor", arithmetic<std::multiplies<>>},
      {"aten::div.Tensor_mode", divided<std::divides<>>},
      {"aten::fmod.Tensor", truncated_remainder},
      {"aten::pow.Tensor_Tensor", power},
      {"aten::neg", negate},
      {"aten::abs", magnitude},
      {"aten::maximum", extreme<true>},
      {"aten::minimum", extreme<false>},
      {"aten::eq.Tensor", [](E a, E b) -> Result { return truth(is_equal(a, b)); }},
      {"aten::lt.Tensor", [](E a, E b) -> Result { return truth(is_less(a, b)); }},
      {"aten::le.Tensor",
       [](E a, E b) -> Result { return truth(is_less(a, b) || is_equal(a, b)); }},
      {"aten::logical_and", on_bits<std::bit_and<>>},
      {"aten::logical_or", on_bits<std::bit_or<>>},
      {"aten::logical_xor", on_bits<std::bit_xor<>>},
      {"aten::bitwise_and.Tensor", on_bits<std::bit_and<>>},
      {"aten::bitwise_or.Tensor", on_bits<std::bit_or<>>},
      {"aten::bitwise_xor.Tensor", on_bits<std::bit_xor<>>},
      {"aten::bitwise_not", [](E a, E) -> Result { return E::of_integer(~a.integer); }},
      {"aten::sigmoid", [](E a, E) -> Result { return E::of_real(1 / (1 + std::exp(-a.real))); }},
      {"aten::tan", real_function<std::tan>},
      {"aten::asin", real_function<std::asin>},
      {"aten::acos", real_function<std::acos>},
      {"aten::atan", real_function<std::atan>},
      {"aten::sinh", real_function<std::sinh>},
      {"aten::cosh", real_function<std::cosh>},
      {"aten::asinh", real_function<std::asinh>},
      {"aten::acosh", real_function<std::acosh>},
      {"aten::atanh", real_function<std::atanh>},
      {"aten::ceil", real_function<std::ceil>},
      {"aten::floor", real_function<std::floor>},
      {"aten::round", real_function<std::nearbyint>},
      {"aten::sqrt", real_function<std::sqrt>},
      {"aten::exp", real_function<std::exp>},
      {"aten::log", real_function<std::log>},
      {"aten::sin", real_function<std::sin>},
      {"aten::cos", real_function<std::cos>},
      {"aten::tanh", real_function<std::tanh>},
      {"aten::erf", real_function<std::erf>},
  };
  return kFunctions;
}

}  // namespace pt2c
