#include "api/targets.h"

#include <fmt/core.h>

#include "api/conversion.h"
#include "api/partition.h"
#include "base/text.h"
#include "lowering/aliasing.h"
#include "ops/registry.h"
#include "schema/spelling.h"
#include "verify/program_checks.h"

namespace pt2c {
namespace {

template <SavedDialect kDialect>
std::vector<Finding> check_dialect(const Program& program, const CheckOptions& options,
                                   std::vector<Attempt>* /*attempts*/) {
  std::vector<std::string> allowed;
  allowed.reserve(options.allow.size());
  for (const std::string& name : options.allow) allowed.push_back(operator_as_typed(name));
  return dialect_findings(program, kDialect, allowed);
}

template <SavedDialect kDialect>
std::string_view dialect_support(const Operator& op) {
  return operator_violation(Node{&op}, kDialect) ? "" : "valid";
}

/// The operator that computes what `op` writes in place; null if there is none. It may live in the
/// context of `graph`, which is scratch.
const Operator* functional_form_of(const Operator& op, Graph& graph) {
  const Args operands(op.signature.parameters.size(), graph.add_value({}));
  const std::optional<Mutation> mutation = mutation_of(Node{&op, operands}, graph);
  return mutation ? mutation->functional : nullptr;
}

/// For a target that the driver lowers to, with `own` as its rules.
std::string_view lowering_support(const Operator& op, const RuleSet& own) {
  if (op.domain() == "higher_order") return "rule";
  if (op.signature.mutates()) {
    Graph scratch(std::make_shared<Context>());
    const Operator* functional = functional_form_of(op, scratch);
    const bool is_lowered = functional != nullptr && !lowering_support(*functional, own).empty();
    return is_lowered ? "as its functional variant" : "";
  }
  if (!own.rules_for(op.name).empty()) return "rule";
  return shared_rules().rules_for(op.name).empty() ? "" : "decomposition";
}

CheckTarget converted_target(const Format& format) {
  return {format.name, std::string(format.verdict), true,
          [&format](const Program& program, const CheckOptions& options,
                    std::vector<Attempt>* attempts) {
            return compile(format, {{"", &program}}, options, {attempts}).findings;
          },
          [&format](const Operator& op) { return lowering_support(op, format.rules()); }};
}

CheckTarget device_target(const Format& format, const Device& delegate) {
  return {delegate.name, fmt::format("convertible, with {} for what it takes", delegate.title),
          true,
          [&format, &delegate](const Program& program, const CheckOptions& options,
                               std::vector<Attempt>* attempts) {
            return device_findings(program, format, delegate, options, attempts);
          },
          [&delegate](const Operator& op) {
            const std::string_view how = lowering_support(op, delegate.rules());
            return how.empty() || how == "rule" ? how : "where it has a rule for each part";
          }};
}

CheckTarget npu_target(const npu::Npu& npu) {
  return {npu.name, std::string(npu.verdict), false,
          [&npu](const Program& program, const CheckOptions&, std::vector<Attempt>*) {
            return npu_findings(program, npu);
          },
          [&npu](const Operator& op) {
            return std::string_view(npu.has_operator(op) ? "if quantised" : "");
          }};
}

std::vector<CheckTarget> list_targets() {
  std::vector<CheckTarget> targets{
      {"aten", "valid ATen", false, check_dialect<SavedDialect::ATen>,
       dialect_support<SavedDialect::ATen>},
      {"core", "valid Core ATen", false, check_dialect<SavedDialect::Core>,
       dialect_support<SavedDialect::Core>},
      {"edge", "valid Edge", false, check_dialect<SavedDialect::Edge>,
       dialect_support<SavedDialect::Edge>},
  };
  for (const Format& each : all_formats()) targets.push_back(converted_target(each));
  for (const Format& each : all_formats()) {
    for (const Device& delegate : each.devices) targets.push_back(device_target(each, delegate));
  }
  for (const npu::Npu& each : all_npus()) targets.push_back(npu_target(each));
  return targets;
}

}  // namespace

std::span<const CheckTarget> all_targets() {
  static const std::vector<CheckTarget> kTargets = list_targets();
  return kTargets;
}

const CheckTarget& target_named(std::string_view name) {
  static const CheckTarget kNoTarget{kWellFormed, "well formed", false,
                                     [](const Program&, const CheckOptions&,
                                        std::vector<Attempt>*) { return std::vector<Finding>(); },
                                     [](const Operator&) { return std::string_view("valid"); }};
  if (name == kNoTarget.name) return kNoTarget;
  for (const CheckTarget& target : all_targets()) {
    if (target.name == name) return target;
  }
  throw Error(fmt::format("there is no target `{}`", name),
              "choose among " + join(check_targets(), ", "));
}

std::vector<std::string> check_targets() {
  std::vector<std::string> names;
  names.reserve(all_targets().size());
  for (const CheckTarget& target : all_targets()) names.emplace_back(target.name);
  return names;
}

}  // namespace pt2c
