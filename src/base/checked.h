#pragma once

#include <cstdint>

#include "pt2c/error.h"

namespace pt2c {

/// Arithmetic on sizes that has no result.
class SizeError : public Error {
 public:
  using Error::Error;
};

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw SizeError("a size overflows 64 bits");
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw SizeError("a size overflows 64 bits");
  return product;
}

/// Python's `a // b`.
inline int64_t checked_floor_div(int64_t a, int64_t b) {
  if (b == 0) throw SizeError("a size is divided by zero");
  if (b == -1) return checked_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

inline uint64_t align_up(uint64_t offset, uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace pt2c
