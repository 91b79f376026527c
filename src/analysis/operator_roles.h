#pragma once

#include <cstdint>

#include "schema/operator.h"

namespace pt2c {

/// What an operator does to the elements of its operands, as far as the analyses care.
enum class Role : uint8_t {
  Unknown,
  /// Each element of its result is one of an operand's: a view, a gather, a selection.
  Picks,
  /// Sums, products and other arithmetic that is exact on whole numbers.
  Arithmetic,
  /// A root or a quotient: as that, but it magnifies the error of a tiny operand.
  Divides,
  Logarithm,
  /// A function whose result is about as large as its operand at most, such as GELU.
  Activation,
  /// A function whose result is small whatever its operand, such as a sigmoid or a norm.
  Normalises,
  /// A linear layer, a convolution, a matrix product, or attention.
  Layer,
  /// Its result jumps, as that of `floor` does.
  Jumps,
  /// It looks at no element, or only at their order.
  Ignores,
};

/// All overloads of an operator, and its variant that writes in place, have one role.
Role role_of(const Operator& op);

}  // namespace pt2c
