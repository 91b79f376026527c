#include "ir/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <unordered_map>

namespace pt2c {

Rule& Rule::only(DTypeSet allowed, std::string_view parameters) {
  dtypes = allowed;
  constrained = parameters;
  return *this;
}

Rule& Rule::since(int opset) {
  first_opset = opset;
  return *this;
}

Rule& Rule::also_complex() {
  serves_complex = true;
  return *this;
}

Rule& Rule::only_complex() {
  serves_real = false;
  return also_complex();
}

struct RuleSet::Table {
  std::deque<Rule> rules;
  std::unordered_map<std::string_view, std::vector<const Rule*>> by_operator;
};

RuleSet::RuleSet() : table_(new Table) {}

RuleSet::RuleSet(std::initializer_list<Family> families) : RuleSet() {
  for (const Family add_rules : families) add_rules(*this);
  reject_duplicates();
}

RuleSet::RuleSet(RuleSet&& other) noexcept : table_(std::exchange(other.table_, nullptr)) {}

RuleSet::~RuleSet() { delete table_; }

RuleSet::Outcome RuleSet::spread(Tensor result) { return Tensors{result}; }
RuleSet::Outcome RuleSet::spread(MaybeTensor result) {
  return result ? spread(*result) : Outcome();
}
RuleSet::Outcome RuleSet::spread(Tensors results) { return results; }
RuleSet::Outcome RuleSet::spread(Outcome results) { return results; }
RuleSet::Outcome RuleSet::spread(Dim result) { return spread(Tensor(result)); }

Rule& RuleSet::append(std::string_view op, Promote promote, size_t arity) {
  Rule& rule = table_->rules.emplace_back();
  rule.op = op;
  rule.promote = promote;
  rule.arity = arity;
  table_->by_operator[op].push_back(&rule);
  return rule;
}

Rule& RuleSet::alias(std::string_view op, std::string_view target) {
  Rule& rule = append(op, Promote::None, 0);
  rule.arity.reset();
  new (rule.function) std::string_view(target);
  rule.invoke = [](const Rule& self, const RuleArguments& args) -> Outcome {
    return call_many(*std::launder(reinterpret_cast<const std::string_view*>(self.function)),
                     args.all());
  };
  return rule.also_complex();
}

const std::vector<const Rule*>& RuleSet::rules_for(std::string_view op) const {
  static const std::vector<const Rule*> kNone;
  const auto found = table_->by_operator.find(op);
  return found == table_->by_operator.end() ? kNone : found->second;
}

std::vector<std::string_view> RuleSet::operators() const {
  std::vector<std::string_view> names;
  names.reserve(table_->by_operator.size());
  for (const auto& [name, rules] : table_->by_operator) names.push_back(name);
  std::sort(names.begin(), names.end());
  return names;
}

void RuleSet::reject_duplicates() const {
  const auto are_twins = [](const Rule& a, const Rule& b) {
    const bool overlap = (a.serves_real && b.serves_real) || (a.serves_complex && b.serves_complex);
    return overlap && a.is_primitive == b.is_primitive && a.dtypes == b.dtypes &&
           a.first_opset == b.first_opset;
  };
  for (const auto& [name, rules] : table_->by_operator) {
    for (size_t later = 1; later < rules.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        if (!are_twins(*rules[earlier], *rules[later])) continue;
        throw std::logic_error(fmt::format("{} has two rules for the same calls", name));
      }
    }
  }
}

}  // namespace pt2c
