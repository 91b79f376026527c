#pragma once

#include "ir/rules.h"

namespace pt2c {

/// The definitions of the primitives, and the decompositions that every target shares.
const RuleSet& shared_rules();

}  // namespace pt2c
