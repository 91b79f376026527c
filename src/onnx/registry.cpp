#include "onnx/registry.h"

namespace pt2c::onnx {

// Each family's file defines one of these functions.
#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "onnx/families.inc"
#undef PT2C_FAMILY

const RuleSet& builtin_rules() {
  static const RuleSet kRules = [] {
    RuleSet rules;
#define PT2C_FAMILY(name) add_##name##_rules(rules);
#include "onnx/families.inc"
#undef PT2C_FAMILY
    rules.reject_duplicates();
    return rules;
  }();
  return kRules;
}

}  // namespace pt2c::onnx
