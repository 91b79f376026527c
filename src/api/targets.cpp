#include "api/targets.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "edge/registry.h"
#include "onnx/lower.h"
#include "onnx/registry.h"
#include "ops/registry.h"
#include "passes/aliasing.h"
#include "pte/compile.h"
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

std::vector<Finding> check_onnx(const Program& program, const CheckOptions& options,
                                std::vector<Attempt>* attempts) {
  return onnx::lower(program, options, attempts).lowered.findings;
}

std::string_view onnx_support(const Operator& op) {
  return lowering_support(op, onnx::builtin_rules());
}

std::vector<Finding> check_executorch(const Program& program, const CheckOptions& options,
                                      std::vector<Attempt>* attempts) {
  return pte::compile(program, options, attempts).findings;
}

std::string_view executorch_support(const Operator& op) {
  return lowering_support(op, edge::builtin_rules());
}

constexpr std::array kTargets{
    CheckTarget{"aten", "valid ATen", false, check_dialect<SavedDialect::ATen>,
                dialect_support<SavedDialect::ATen>},
    CheckTarget{"core", "valid Core ATen", false, check_dialect<SavedDialect::Core>,
                dialect_support<SavedDialect::Core>},
    CheckTarget{"edge", "valid Edge", false, check_dialect<SavedDialect::Edge>,
                dialect_support<SavedDialect::Edge>},
    CheckTarget{"onnx", "convertible to ONNX", true, check_onnx, onnx_support},
    CheckTarget{"executorch", "convertible to ExecuTorch", true, check_executorch,
                executorch_support},
};

constexpr CheckTarget kNoTarget{kWellFormed, "well formed", false,
                                [](const Program&, const CheckOptions&, std::vector<Attempt>*) {
                                  return std::vector<Finding>();
                                },
                                [](const Operator&) { return std::string_view("valid"); }};

}  // namespace

std::span<const CheckTarget> all_targets() { return kTargets; }

const CheckTarget& target_named(std::string_view name) {
  if (name == kNoTarget.name) return kNoTarget;
  for (const CheckTarget& target : kTargets) {
    if (target.name == name) return target;
  }
  throw Error(fmt::format("there is no target `{}`", name),
              "choose among " + join(check_targets(), ", "));
}

std::vector<std::string> check_targets() {
  std::vector<std::string> names;
  names.reserve(kTargets.size());
  for (const CheckTarget& target : kTargets) names.emplace_back(target.name);
  return names;
}

}  // namespace pt2c
