#include "eval/scalar_functions.h"

#include <cmath>
#include <functional>
#include <unordered_map>

namespace pt2c {
namespace {

using Result = std::optional<Element>;

Element truth(bool value) { return Element::of_integer(value ? 1 : 0); }

/// Unsigned, so that overflow wraps as it does in PyTorch.
template <typename Operation>
Result on_bits(Element a, Element b, Element /*unused*/) {
  const uint64_t bits =
      Operation()(static_cast<uint64_t>(a.integer), static_cast<uint64_t>(b.integer));
  return Element::of_integer(static_cast<int64_t>(bits));
}

template <typename Operation>
Result arithmetic(Element a, Element b, Element unused) {
  return a.is_real ? Element::of_real(Operation()(a.real, b.real))
                   : on_bits<Operation>(a, b, unused);
}

template <typename Compare>
Result comparison(Element a, Element b, Element /*unused*/) {
  return truth(a.is_real ? Compare()(a.real, b.real) : Compare()(a.integer, b.integer));
}

template <typename Prefer>
Result extreme(Element a, Element b, Element /*unused*/) {
  const bool first = a.is_real ? Prefer()(a.real, b.real) : Prefer()(a.integer, b.integer);
  return first || std::isnan(a.real) ? a : b;
}

template <double (*kFunction)(double)>
Result real_function(Element a, Element /*unused*/, Element /*unused*/) {
  return Element::of_real(kFunction(a.real));
}

Result negate(Element a, Element /*unused*/, Element unused) {
  return a.is_real ? Element::of_real(-a.real) : on_bits<std::minus<>>({}, a, unused);
}

Result magnitude(Element a, Element b, Element c) {
  return std::signbit(a.real) ? negate(a, b, c) : a;
}

Result power(Element a, Element b, Element /*unused*/) {
  if (a.is_real) return Element::of_real(std::pow(a.real, b.real));
  if (b.integer < 0 && a.integer != 1 && a.integer != -1) return Element::of_integer(0);
  uint64_t product = 1;
  auto square = static_cast<uint64_t>(a.integer);
  for (auto bits = static_cast<uint64_t>(b.integer); bits != 0; bits /= 2, square *= square) {
    if (bits % 2 != 0) product *= square;
  }
  return Element::of_integer(static_cast<int64_t>(product));
}

Result truncated_quotient(Element a, Element b, Element /*unused*/) {
  if (a.is_real || b.integer == 0 || b.integer == -1) return std::nullopt;
  return Element::of_integer(a.integer / b.integer);
}

Result truncated_remainder(Element a, Element b, Element /*unused*/) {
  if (a.is_real) return Element::of_real(std::fmod(a.real, b.real));
  if (b.integer == 0 || b.integer == -1) return std::nullopt;
  return Element::of_integer(a.integer % b.integer);
}

}  // namespace

ScalarFunction scalar_function(std::string_view op) {
  using E = Element;
  static const std::unordered_map<std::string_view, ScalarFunction> kFunctions{
      {"aten::_to_copy", [](E a, E, E) -> Result { return a; }},
      {"aten::expand", [](E a, E, E) -> Result { return a; }},
      {"aten::full", [](E a, E, E) -> Result { return a; }},
      {"aten::where.self", [](E test, E a, E b) -> Result { return test.integer != 0 ? a : b; }},
      {"aten::logical_not", [](E a, E, E) -> Result { return truth(a.integer == 0); }},
      {"aten::isnan", [](E a, E, E) -> Result { return truth(std::isnan(a.real)); }},
      {"aten::isinf", [](E a, E, E) -> Result { return truth(std::isinf(a.real)); }},
      {"aten::div.Tensor", [](E a, E b, E) -> Result { return E::of_real(a.real / b.real); }},
      {"aten::reciprocal", [](E a, E, E) -> Result { return E::of_real(1 / a.real); }},
      {"aten::add.Tensor", arithmetic<std::plus<>>},
      {"aten::sub.Tensor", arithmetic<std::minus<>>},
      {"aten::mul.Tensor", arithmetic<std::multiplies<>>},
      {"aten::div.Tensor_mode", truncated_quotient},
      {"aten::fmod.Tensor", truncated_remainder},
      {"aten::pow.Tensor_Tensor", power},
      {"aten::neg", negate},
      {"aten::abs", magnitude},
      {"aten::maximum", extreme<std::greater<>>},
      {"aten::minimum", extreme<std::less<>>},
      {"aten::eq.Tensor", comparison<std::equal_to<>>},
      {"aten::lt.Tensor", comparison<std::less<>>},
      {"aten::le.Tensor", comparison<std::less_equal<>>},
      {"aten::logical_and", on_bits<std::bit_and<>>},
      {"aten::logical_or", on_bits<std::bit_or<>>},
      {"aten::logical_xor", on_bits<std::bit_xor<>>},
      {"aten::bitwise_and.Tensor", on_bits<std::bit_and<>>},
      {"aten::bitwise_or.Tensor", on_bits<std::bit_or<>>},
      {"aten::bitwise_xor.Tensor", on_bits<std::bit_xor<>>},
      {"aten::bitwise_not", [](E a, E, E) -> Result { return E::of_integer(~a.integer); }},
      {"aten::sigmoid",
       [](E a, E, E) -> Result { return E::of_real(1 / (1 + std::exp(-a.real))); }},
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
  const auto found = kFunctions.find(op);
  return found == kFunctions.end() ? nullptr : found->second;
}

}  // namespace pt2c
