#include "base/element.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/checked.h"

namespace pt2c {
namespace {

static_assert(std::endian::native == std::endian::little, "archives and outputs are little-endian");

/// A binary floating-point format of at most 16 bits.
struct SmallFloat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  uint32_t largest;  ///< The bits of the largest finite value.
  uint32_t nan;
  bool has_infinity;
  /// Whether an overflow gives the largest value, as it does for float8_e4m3fn in PyTorch.
  bool saturates = false;

  uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
};

SmallFloat format_of(DType dtype) {
  switch (dtype) {
    case DType::Float16: return {5, 10, 15, 0x7bff, 0x7e00, true};
    case DType::BFloat16: return {8, 7, 127, 0x7f7f, 0x7fc0, true};
    case DType::Float8E4M3FN: return {4, 3, 7, 0x7e, 0x7f, false, true};
    case DType::Float8E4M3FNUZ: return {4, 3, 8, 0x7f, 0x80, false};
    case DType::Float8E5M2: return {5, 2, 15, 0x7b, 0x7f, true};
    case DType::Float8E5M2FNUZ: return {5, 2, 16, 0x7f, 0x80, false};
    // Lowering makes this a refusal of the node.
    default: throw SizeError("pt2c does not compute with " + to_string(dtype));
  }
}

double decode(const SmallFloat& format, uint32_t bits) {
  const uint32_t magnitude = bits & (format.sign() - 1);
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  if (format.has_infinity && magnitude == format.largest + 1) return sign * INFINITY;
  if (bits == format.nan || magnitude > format.largest) return NAN;
  const uint32_t implicit_one = 1U << format.mantissa_bits;
  const auto exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t significand = magnitude % implicit_one + (exponent > 0 ? implicit_one : 0);
  return sign * std::ldexp(significand, std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

uint32_t encode(const SmallFloat& format, float value) {
  if (std::isnan(value)) return format.nan;
  uint32_t magnitude = value == 0 ? 0 : UINT32_MAX;
  if (value != 0 && std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    const double steps = std::ldexp(double{std::fabs(value)}, format.mantissa_bits - exponent);
    // A significand that rounds up to the next power of two carries into the exponent.
    magnitude = (static_cast<uint32_t>(exponent + format.bias - 1) << format.mantissa_bits) +
                static_cast<uint32_t>(std::nearbyint(steps));
  }
  if (magnitude > format.largest) {
    if (!format.has_infinity && !format.saturates) return format.nan;
    magnitude = format.largest + (format.saturates ? 0 : 1);
  }
  const uint32_t bits = magnitude | (std::signbit(value) ? format.sign() : 0);
  return bits == format.nan ? 0 : bits;  // Some formats spend negative zero on NaN.
}

template <typename T>
T read(const std::byte* from) {
  T value{};
  std::memcpy(&value, from, sizeof value);
  return value;
}

int64_t truncate(double value) {
  return std::fabs(value) < 0x1p63 ? static_cast<int64_t>(value) : INT64_MIN;
}

/// An integer's `real` is rounded already, but its sign tells a large uint64 from a negative int64.
float to_single(Element element) {
  if (element.is_real) return static_cast<float>(element.real);
  return element.real < 0 ? static_cast<float>(element.integer)
                          : static_cast<float>(static_cast<uint64_t>(element.integer));
}

}  // namespace

Element load_element(DType dtype, const std::byte* from) {
  if (dtype == DType::Float32) return Element::of_real(read<float>(from));
  if (dtype == DType::Float64) return Element::of_real(read<double>(from));
  uint64_t bits = 0;
  const int bytes = info(real_dtype(dtype)).bytes;
  std::memcpy(&bits, from, static_cast<size_t>(bytes));
  if (is_bool(dtype)) return Element::of_integer(bits != 0 ? 1 : 0);
  if (is_unsigned(dtype)) return {static_cast<int64_t>(bits), static_cast<double>(bits), false};
  const int unused = 64 - 8 * bytes;
  if (is_integer(dtype)) return Element::of_integer(static_cast<int64_t>(bits << unused) >> unused);
  return Element::of_real(decode(format_of(dtype), static_cast<uint32_t>(bits)));
}

void store_element(DType dtype, Element element, std::byte* to) {
  uint64_t bits = 0;
  if (is_bool(dtype)) {
    bits = element.real != 0 ? 1 : 0;
  } else if (is_integer(dtype)) {
    bits = static_cast<uint64_t>(element.is_real ? truncate(element.real) : element.integer);
  } else if (dtype == DType::Float64) {
    bits = std::bit_cast<uint64_t>(element.real);
  } else if (dtype == DType::Float32) {
    bits = std::bit_cast<uint32_t>(to_single(element));
  } else {
    bits = encode(format_of(dtype), to_single(element));  // PyTorch, too, rounds twice.
  }
  std::memcpy(to, &bits, static_cast<size_t>(info(dtype).bytes));
}

std::string store_elements(DType dtype, const std::vector<Element>& elements) {
  const auto width = static_cast<size_t>(info(dtype).bytes);
  std::string bytes(elements.size() * width, '\0');
  for (size_t i = 0; i < elements.size(); ++i) {
    store_element(dtype, elements[i], reinterpret_cast<std::byte*>(&bytes[i * width]));
  }
  return bytes;
}

Element round_to(DType dtype, Element element) {
  std::byte bytes[8];
  store_element(dtype, element, bytes);
  return load_element(dtype, bytes);
}

FloatLimits float_limits(DType dtype) {
  using Single = std::numeric_limits<float>;
  using Double = std::numeric_limits<double>;
  if (dtype == DType::Float32) return {Single::max(), Single::min(), Single::epsilon()};
  if (dtype == DType::Float64) return {Double::max(), Double::min(), Double::epsilon()};
  const SmallFloat format = format_of(dtype);
  return {decode(format, format.largest), std::ldexp(1.0, 1 - format.bias),
          std::ldexp(1.0, -format.mantissa_bits)};
}

}  // namespace pt2c
