// Compiles the archives that it is given for every target, under the options that choose among
// rules, and prints each rule that was never taken. tests/e2e/operators/test_every_rule.py runs it.

#include <fmt/core.h>

#include <set>

#include "formats/onnx/integer_kernels.h"
#include "formats/onnx/own_operators.h"
#include "formats/registry.h"
#include "ir/rules.h"
#include "pt2c/model.h"

namespace {

using namespace pt2c;

std::vector<ConvertOptions> options_to_try(const Format& format) {
  std::vector<ConvertOptions> all(1);
  const auto also = [&](auto field, auto value) {
    for (size_t i = 0, count = all.size(); i < count; ++i) {
      all.push_back(all[i]);
      all.back().*field = value;
    }
  };
  if (!format.runtime.empty()) also(&ConvertOptions::runtime, std::string(format.runtime));
  if (format.takes("--opset")) also(&ConvertOptions::opset, 23);
  if (format.takes("--delegate")) also(&ConvertOptions::delegate, "none");
  also(&ConvertOptions::quantize, WeightType::Int8);
  also(&ConvertOptions::quantize, WeightType::Int4);
  also(&ConvertOptions::narrow_float64, true);
  for (const Device& device : format.devices) {
    if (!device.kind.empty()) all.push_back(options_for(device, {}));
  }
  return all;
}

std::vector<std::pair<std::string_view, const RuleSet*>> rule_sets() {
  std::vector<std::pair<std::string_view, const RuleSet*>> sets = {
      {"integer_fusions", &onnx::integer_fusion_rules()},
      {"unsigned_codes", &onnx::unsigned_code_rules()},
      {"onnxruntime", &onnx::own_product_rules()},
      {"onnxruntime", &onnx::own_attention_rules(false)}};
  for (const Format& format : all_formats()) {
    sets.emplace_back(format.name, &format.rules());
    if (!format.takes("--delegate")) continue;
    for (const Device& delegate : format.devices)
      sets.emplace_back(delegate.name, &delegate.rules());
  }
  return sets;
}

void add_taken_rules(const Program& program, const Format& format, std::set<const Rule*>& taken) {
  for (const ConvertOptions& options : options_to_try(format)) {
    std::vector<Attempt> attempts;
    try {
      compile(format, {{"", &program}}, options, {&attempts});
    } catch (const Error&) {
      continue;  // The options do not go together.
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
    for (const Format& format : all_formats()) add_taken_rules(model.program(), format, taken);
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
