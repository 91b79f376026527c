#pragma once

// Conversions of 16-bit floats that are quick enough for whole weights. All round to nearest even.

#include <bit>
#include <cstdint>

namespace pt2c {

inline float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// For a finite value.
inline uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

inline float from_float16(uint16_t bits) {
  const uint32_t magnitude = (bits & 0x7fffU) << 13;
  const uint32_t finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112F);
  const uint32_t wide = magnitude >= 0x7c00U << 13 ? magnitude | 0x7f800000U : finite;
  return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
}

/// For a value that does not overflow.
inline uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7fffffffU;
  // Added to 0.5, a small number is rounded to the steps of float16's subnormals.
  const uint32_t small = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ffU;
  const uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  return static_cast<uint16_t>((magnitude < 113U << 23 ? small : normal) | (bits >> 16 & 0x8000U));
}

}  // namespace pt2c
