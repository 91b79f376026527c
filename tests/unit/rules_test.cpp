#include <gtest/gtest.h>

#include "base/text.h"
#include "formats/onnx/opset.h"
#include "formats/onnx/registry.h"
#include "ops/registry.h"

namespace pt2c {
namespace {

void expect_real_operators(const RuleSet& rules) {
  for (const std::string_view name : rules.operators()) {
    // Builtins, pt2c's own operators and those that torch.nn defines on first use have no schema.
    if (!contains(name, "::") || is_one_of(before(name, "::"), "pt2c torch_nn")) continue;
    EXPECT_NE(torch_operators().find(name), nullptr) << name << " is no operator";
  }
}

TEST(Rules, SharedRulesNameRealOperators) { expect_real_operators(shared_rules()); }

TEST(Rules, OnnxRulesNameRealOperators) { expect_real_operators(onnx::builtin_rules()); }

TEST(Rules, ADuplicateIsAnError) {
  RuleSet rules;
  rules.add("aten::relu", [](Tensor x) { return x; });
  rules.add("aten::relu", [](Tensor x) { return x; }).only(kFloats);
  EXPECT_NO_THROW(rules.reject_duplicates());
  rules.add("aten::relu", [](Tensor x) { return x; });
  EXPECT_THROW(rules.reject_duplicates(), std::logic_error);
}

TEST(OperatorTable, FindsAndParsesEveryLine) {
  for (const OperatorTable* table : {&torch_operators(), &onnx::operator_table()}) {
    for (const std::string_view name : table->names())
      EXPECT_NE(table->find(name), nullptr) << name;
    EXPECT_EQ(table->find("aten::ad"), nullptr);
  }
}

}  // namespace
}  // namespace pt2c
