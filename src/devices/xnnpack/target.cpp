#include "devices/xnnpack/target.h"

namespace pt2c::xnnpack {

#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "devices/xnnpack/families.inc"
#undef PT2C_FAMILY

const Target& target() {
#define PT2C_FAMILY(name) add_##name##_rules,
  static const RuleSet kRules({
#include "devices/xnnpack/families.inc"
  });
  static const Target kTarget{.title = "XNNPACK", .rules = {&kRules}, .takes_all_or_nothing = true};
  return kTarget;
}

}  // namespace pt2c::xnnpack
