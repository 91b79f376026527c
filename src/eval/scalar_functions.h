#pragma once

#include <optional>
#include <string_view>

#include "base/element.h"

namespace pt2c {

/// One element of a pointwise primitive's result, before rounding. Unused operands are ignored.
/// Empty where the result is undefined, as for an integer divided by zero.
using ScalarFunction = std::optional<Element> (*)(Element, Element, Element);

/// Null unless `op` is a pointwise primitive that the evaluator knows.
ScalarFunction scalar_function(std::string_view op);

}  // namespace pt2c
