#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

#include "base/element.h"

namespace pt2c {

/// One element of a pointwise primitive's result, before rounding. A unary one ignores its second
/// operand. Empty for an integer that is divided by zero.
using ScalarFunction = std::optional<Element> (*)(Element, Element);

/// By the name of the primitive.
const std::unordered_map<std::string_view, ScalarFunction>& scalar_functions();

/// Of two elements of one dtype, which may be uint64.
inline bool is_less(Element a, Element b) {
  return a.real != b.real || a.is_real ? a.real < b.real : a.integer < b.integer;
}

}  // namespace pt2c
