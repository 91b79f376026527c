#include "edge/registry.h"

namespace pt2c::edge {

// Each family's file defines one of these functions.
#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "edge/families.inc"
#undef PT2C_FAMILY

const RuleSet& builtin_rules() {
  static const RuleSet kRules = [] {
    RuleSet rules;
#define PT2C_FAMILY(name) add_##name##_rules(rules);
#include "edge/families.inc"
#undef PT2C_FAMILY
    rules.reject_duplicates();
    return rules;
  }();
  return kRules;
}

}  // namespace pt2c::edge
