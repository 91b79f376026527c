// Compiles the archives that it is given for every target, under the settings that choose among
// rules, and prints each rule that was never taken. tests/e2e/test_every_rule.py runs it.

#include <fmt/core.h>

#include <set>

#include "formats/backend.h"
#include "formats/onnx/integer_kernels.h"
#include "formats/onnx/own_operators.h"
#include "ir/rules.h"
#include "pt2c/model.h"

namespace {

using namespace pt2c;

std::vector<Settings> settings_for(const Backend& backend) {
  std::vector<Settings> all(1);
  const auto also = [&](auto setting, auto value) {
    for (Settings each : std::vector(all)) {
      each.set(setting, value);
      all.push_back(each);
    }
  };
  if (!backend.runtime.empty()) also(kRuntime, std::string(backend.runtime));
  if (backend.takes(kOpset.option)) also(kOpset, 23);
  if (backend.takes(kDelegateName.option)) also(kDelegateName, std::string("none"));
  also(kWeightType, WeightType::Int8);
  also(kWeightType, WeightType::Int4);
  also(kNarrowFloat64, true);
  return all;
}

std::vector<std::pair<std::string_view, const RuleSet*>> rule_sets() {
  std::vector<std::pair<std::string_view, const RuleSet*>> sets = {
      {"integer_fusions", &onnx::integer_fusion_rules()},
      {"unsigned_codes", &onnx::unsigned_code_rules()},
      {"onnxruntime", &onnx::own_product_rules()},
      {"onnxruntime", &onnx::own_attention_rules(false)}};
  for (const Backend& backend : all_backends()) {
    sets.emplace_back(backend.name, &backend.rules());
    if (!backend.takes(kDelegateName.option)) continue;
    for (const DelegateBackend& delegate : backend.delegates)
      sets.emplace_back(delegate.name, delegate.target().rules.front());
  }
  return sets;
}

void add_taken_rules(const Program& program, const Backend& backend, std::set<const Rule*>& taken) {
  for (const Settings& settings : settings_for(backend)) {
    std::vector<Attempt> attempts;
    try {
      backend.compile(program, settings, &attempts);
    } catch (const Error&) {
      continue;  // The settings do not go together.
    }
    for (const Attempt& attempt : attempts) {
      if (attempt.refusal.empty()) taken.insert(attempt.rule);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::set<const Rule*> taken;
  for (const std::string& path : std::vector<std::string>(argv + 1, argv + argc)) {
    const Model model = Model::open(path);
    for (const Backend& backend : all_backends()) add_taken_rules(model.program(), backend, taken);
  }
  for (const auto& [target, rules] : rule_sets()) {
    for (const std::string_view op : rules->operators()) {
      const std::vector<const Rule*>& each = rules->rules_for(op);
      for (size_t i = 0; i < each.size(); ++i) {
        if (!taken.contains(each[i]))
          fmt::print("{}: rule {} of {} for {}\n", target, i + 1, each.size(), op);
      }
    }
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
