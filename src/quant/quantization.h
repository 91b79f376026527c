#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/dtype.h"
#include "sym/dim.h"

namespace pt2c::quant {

/// How codes stand for values: `(code - zero_point) * scale`.
struct Quantization {
  /// As many of each: one, or one for each index of the axis.
  std::vector<double> scales;
  Ints zero_points;
  /// Counted from the front. Empty for a whole tensor.
  std::optional<size_t> axis;
  int64_t min = 0;
  int64_t max = 0;
  /// Of the codes.
  DType dtype = DType::Int8;
  /// What PyTorch multiplies by the scale in.
  DType arithmetic = DType::Float32;

  /// These two round as PyTorch's reference kernels do.
  double value_of(int64_t code, size_t channel, DType result = DType::Float32) const;
  int64_t code_of(double value, size_t channel) const;

  /// Whether each code means the same in both. The ranges may differ.
  bool has_grid_of(const Quantization& other) const;
  /// Whether quantising to `next` gives back every code of this one.
  bool passes_through(const Quantization& next) const;
};

/// Such as `int8, scale 0.05, zero point 3`.
std::string to_string(const Quantization& quantization);

/// `value`, as a floating dtype holds it.
double rounded(double value, DType dtype);

}  // namespace pt2c::quant
