#pragma once

// float64 is computed in float32 only if the user asks for that.

#include "ir/rules.h"

namespace pt2c {

inline constexpr Code kNoFloat64{"E0307"};

/// Refuses, unless the target may narrow. `why` continues "because".
void require_narrowing(std::string_view why);
/// Says that `result` has only the digits of float32.
void warn_of_narrowing(Tensor result, std::string_view why);

/// For every target: the operators that cannot agree with PyTorch in float64.
void add_narrowing_rules(RuleSet& rules);

}  // namespace pt2c
