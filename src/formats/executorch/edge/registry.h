#pragma once

#include "ir/rules.h"

namespace pt2c::edge {

/// The operators that ExecuTorch takes whole, rather than decomposed.
const RuleSet& builtin_rules();

}  // namespace pt2c::edge
