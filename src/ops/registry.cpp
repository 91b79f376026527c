#include "ops/registry.h"

namespace pt2c {

// Each family's file defines one of these functions.
#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "ops/families.inc"
#undef PT2C_FAMILY

const RuleSet& shared_rules() {
#define PT2C_FAMILY(name) add_##name##_rules,
  static const RuleSet kRules({
#include "ops/families.inc"
  });
  return kRules;
}

}  // namespace pt2c
