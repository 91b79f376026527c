#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "sym/dim.h"

namespace pt2c {

struct Type {
  DType dtype = DType::Float32;
  Shape shape = {};
  /// A Python scalar: a zero-rank bool, int64, float64 or complex128 that yields in promotion.
  bool is_number = false;
  /// The value of a Python int, where an expression gives it.
  std::optional<Dim> size = {};

  static Type number(DType dtype) { return {dtype, {}, true}; }
  static Type of_size(Dim size) { return {DType::Int64, {}, true, size}; }

  bool operator==(const Type& other) const;
};

using Types = std::vector<Type>;

/// Such as `float32[s0, 4]`; for Python scalars `bool`, `float`, `int` or `int(2*s0)`.
std::string to_string(const Type& type);

}  // namespace pt2c
