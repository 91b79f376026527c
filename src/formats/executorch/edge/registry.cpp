#include "formats/executorch/edge/registry.h"

namespace pt2c::edge {

// Each family's file defines one of these functions.
#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "formats/executorch/edge/families.inc"
#undef PT2C_FAMILY

const RuleSet& builtin_rules() {
#define PT2C_FAMILY(name) add_##name##_rules,
  static const RuleSet kRules({
#include "formats/executorch/edge/families.inc"
  });
  return kRules;
}

}  // namespace pt2c::edge
