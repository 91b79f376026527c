#pragma once

// Matrix products, factorisations and elementary functions in float32, from Eigen. It is compiled
// once for each set of vector instructions, so this header must stay free of inline functions.

#include <cstdint>

namespace pt2c {

/// A view of row-major elements.
struct Matrix {
  float* data;
  int64_t rows;
  int64_t columns;
  /// From one row to the next.
  int64_t stride;
};

enum class Transposed : uint8_t { Neither, Left, Right };

struct Arithmetic {
  /// `sum += factor * left * right`.
  void (*add_product)(Matrix sum, Matrix left, Matrix right, Transposed, float factor);
  /// Adds `xᵀ x` to the lower triangle of `sum`.
  void (*add_gram)(Matrix sum, Matrix x);
  /// Replaces the lower triangle by its Cholesky factor. False if it is not positive definite.
  bool (*factor)(Matrix symmetric);
  /// Multiplies `x` from the right by the inverse of what has this Cholesky factor.
  void (*divide)(Matrix x, Matrix factor);

  using Function = void (*)(const float* from, float* to, int64_t count);
  Function exp, erf, tanh, sigmoid;
};

/// For the best instructions that this processor has.
const Arithmetic& arithmetic();

extern const Arithmetic kBaselineArithmetic;
extern const Arithmetic kAvx2Arithmetic;

}  // namespace pt2c
