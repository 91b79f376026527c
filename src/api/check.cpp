#include "pt2c/check.h"

#include <algorithm>
#include <set>

#include "api/quantized_graph.h"
#include "api/targets.h"
#include "api/traced_check.h"
#include "diag/levels.h"
#include "lowering/narrowing.h"
#include "verify/codes.h"
#include "verify/mistakes.h"
#include "verify/program_checks.h"

namespace pt2c {
namespace {

using Kind = UnsupportedOperator::Kind;

std::set<const Origin*> rejected_nodes(const std::vector<Finding>& findings) {
  std::set<const Origin*> rejected;
  for (const Finding& finding : findings) {
    if (finding.code.is_error() && finding.origin != nullptr) rejected.insert(finding.origin);
  }
  return rejected;
}

std::vector<Finding> findings_for(const Program& program, const CheckTarget& target,
                                  const CheckOptions& options) {
  std::vector<Finding> findings = well_formedness_findings(program);
  // What else is wrong with a malformed node would only follow from that.
  const std::set<const Origin*> malformed = rejected_nodes(findings);
  for (Finding& finding : target.findings(program, options, nullptr)) {
    if (!malformed.contains(finding.origin)) findings.push_back(std::move(finding));
  }
  const std::vector<Finding> mistakes = target.is_converted
                                            ? conversion_mistakes(program, options.checks)
                                            : training_mode_findings(program.graph);
  findings.insert(findings.end(), mistakes.begin(), mistakes.end());
  for (Finding& lint : quantization_lints(program)) findings.push_back(std::move(lint));
  return findings;
}

std::optional<Kind> kind_of(Code code) {
  if (code == kUnknownOperator) return Kind::Unknown;
  if (code == kNoRule) return Kind::NoRule;
  if (code == kOpsetTooLow) return Kind::Opset;
  if (code == kNoRuleFits || code == kNoFloat64 || code == kNoEdgeRow) return Kind::Arguments;
  if (code == kForbiddenFunction || code == kNotFunctional || code == kNotCore ||
      code == kBadDimOrder) {
    return Kind::NotInDialect;
  }
  return std::nullopt;
}

std::vector<UnsupportedOperator> unsupported_in(const std::vector<Finding>& findings,
                                                Code own_code) {
  std::map<std::pair<std::string_view, Kind>, std::set<const Origin*>> nodes;
  for (const Finding& finding : findings) {
    const auto kind = finding.code == own_code ? Kind::NotInDialect : kind_of(finding.code);
    if (!kind || !finding.code.is_error() || finding.origin == nullptr) continue;
    nodes[{finding.origin->op, *kind}].insert(finding.origin);
  }
  std::vector<UnsupportedOperator> unsupported;
  unsupported.reserve(nodes.size());
  for (const auto& [key, origins] : nodes) {
    unsupported.push_back({std::string(key.first), key.second, origins.size()});
  }
  return unsupported;
}

CheckResult result_of(const std::string& target, const std::vector<Finding>& findings,
                      const CheckOptions& options, Code own_code = {}) {
  Diagnostics gathered(target);
  gathered.add(findings);
  Levels strictness;
  for (const Code code : {kNoStackTrace, kNotContiguous, kOtherOverloads}) {
    if (options.strict) strictness.deny.emplace_back(code.text);
  }
  return {target, !has_errors(gathered.all()),
          at_levels(at_levels(gathered.all(), strictness), options.levels),
          unsupported_in(findings, own_code)};
}

void add_tensor(std::vector<Call::Tensor>& tensors, ValueId id, const Graph& graph) {
  if (!id || graph.is_number(id)) return;
  Call::Tensor& tensor = tensors.emplace_back();
  tensor.dtype = to_string(graph.dtype_of(id));
  for (const Dim size : graph.type_of(id).shape) {
    tensor.sizes.push_back(size.is_static() ? std::optional(size.constant_term()) : std::nullopt);
  }
}

Call call_of(const Node& node, const Graph& graph) {
  Call call{std::string(node.origin->name), std::string(node.op->name), {}, {}};
  const std::vector<Parameter>& parameters = node.op->signature.parameters;
  for (size_t i = 0; i < node.args.size(); ++i) {
    Call::Argument& argument = call.arguments.emplace_back();
    if (i < parameters.size()) argument.name = parameters[i].name;
    if (i < node.names.size()) argument.name = node.names[i];
    argument.text = to_string(node.args[i]);
    node.args[i].for_each_leaf(
        [&](const Arg& leaf) { add_tensor(argument.tensors, leaf.value(), graph); });
  }
  for (const ValueId result : node.results) add_tensor(call.results, result, graph);
  return call;
}

}  // namespace

TracedCheck traced_check(const Model& model, const std::string& target,
                         const CheckOptions& options) {
  validate_levels(options.levels);
  std::vector<Finding> findings = findings_for(model.program(), target_named(target), options);
  CheckResult result = result_of(target, findings, options);
  return {std::move(result), std::move(findings)};
}

CheckResult check(const Model& model, const std::string& target, const CheckOptions& options) {
  return traced_check(model, target, options).result;
}

CheckResult check(const Model& model, const Dialect& dialect, const CheckOptions& options) {
  if (dialect.code.empty() || !dialect.objection) {
    throw Error("a dialect needs a code and a predicate");
  }
  validate_levels(options.levels, dialect.code);
  const Graph& graph = model.program().graph;
  std::vector<Finding> findings =
      findings_for(model.program(), target_named(dialect.base), options);
  const std::set<const Origin*> rejected = rejected_nodes(findings);
  graph.for_each_node([&](const Node& node) {
    if (rejected.contains(node.origin)) return;
    if (std::optional<std::string> objection = dialect.objection(call_of(node, graph))) {
      findings.push_back({{dialect.code}, std::move(*objection), node.origin});
    }
  });
  return result_of(dialect.name, findings, options, {dialect.code});
}

}  // namespace pt2c
