#pragma once

#include "ir/rules.h"

namespace pt2c {

/// For every target: the float64 operators that are computed in float32, with a warning.
void add_narrowing_rules(RuleSet& rules);

}  // namespace pt2c
