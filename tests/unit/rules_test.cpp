#include <gtest/gtest.h>

#include <algorithm>

#include "onnx/opset.h"
#include "onnx/registry.h"
#include "ops/registry.h"

namespace pt2c {
namespace {

void expect_rules_fit_their_schemas(const RuleSet& rules) {
  for (const std::string_view name : rules.operators()) {
    if (name.starts_with("pt2c::") || name.find("::") == std::string_view::npos) continue;
    const Operator* op = torch_operators().find(name);
    ASSERT_NE(op, nullptr) << name << " is no operator";
    const std::vector<Parameter>& parameters = op->signature.parameters;
    const size_t inert = std::count_if(parameters.begin(), parameters.end(), is_inert);
    for (const Rule* rule : rules.rules_for(name)) {
      EXPECT_LE(rule->arity.value_or(0), parameters.size() - inert) << op->schema;
    }
  }
}

TEST(Rules, SharedRulesFitTheirSchemas) { expect_rules_fit_their_schemas(shared_rules()); }

TEST(Rules, OnnxRulesFitTheirSchemas) { expect_rules_fit_their_schemas(onnx::builtin_rules()); }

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
