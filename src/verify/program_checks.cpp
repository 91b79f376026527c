#include "verify/program_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "verify/aten.h"
#include "verify/codes.h"
#include "verify/edge.h"

namespace pt2c {
namespace {

/// FX names a submodule by its path and a method by its name, where a function has its module's.
bool is_module_or_method(const Operator& op) {
  return op.is_builtin() &&
         (!contains(op.name, ".") || op.name.starts_with("self.") ||
          op.name.starts_with("torch.nn.modules.") || op.name.starts_with("torch.Tensor."));
}

/// Export itself adds arithmetic on sizes and assertions, which come from no line.
bool computes_tensor(const Node& node, const Graph& graph) {
  return node.op->domain() != "higher_order" &&
         std::any_of(node.results.begin(), node.results.end(),
                     [&](ValueId result) { return result && !graph.is_number(result); });
}

/// Whether the arguments are in the schema's order, and every tensor has its recorded type.
bool is_intact(const Node& node, const Graph& graph) {
  bool intact = !node.op->has_schema() ||
                (node.names.empty() && node.args.size() == node.op->signature.parameters.size());
  const auto require_type = [&](ValueId id) {
    intact = intact && (!id || graph.is_number(id) || graph[id].layout != nullptr);
  };
  for_each_value(node.args, require_type);
  std::for_each(node.results.begin(), node.results.end(), require_type);
  return intact;
}

bool is_contiguous(const Value& tensor) {
  const Shape& sizes = tensor.type->shape;
  if (tensor.layout == nullptr || product(sizes).is(0)) return true;
  const Shape dense = contiguous_strides(sizes);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (!sizes[i].is(1) && !tensor.layout->strides[i].is(dense[i])) return false;
  }
  return true;
}

void check_contiguity(const Program& program, std::vector<Finding>& findings) {
  std::vector<std::string_view> strided;
  for (const Input& input : program.inputs) {
    const bool counts = input.role == Input::Role::Parameter || input.role == Input::Role::Buffer;
    if (counts && input.value.value() && !is_contiguous(program.graph[input.value.value()])) {
      strided.push_back(input.name);
    }
  }
  if (strided.empty()) return;
  Finding finding{kNotContiguous, fmt::format("the weight {} is not contiguous", strided[0])};
  if (strided.size() > 1) {
    finding.notes.push_back("the same goes for " + counted(strided.size() - 1, "other weight"));
  }
  finding.help = "call .contiguous() on it before exporting";
  findings.push_back(std::move(finding));
}

void check_overloads(const Program& program, SavedDialect dialect, std::vector<Finding>& findings) {
  const bool wants_edge = dialect == SavedDialect::Edge;
  if (program.dialect != "MIXED" && wants_edge == (program.dialect == "EDGE")) return;
  bool has_overloads = false;
  program.graph.for_each_node([&](const Node& node) {
    has_overloads =
        has_overloads || (node.op->has_schema() && computes_tensor(node, program.graph));
  });
  if (!has_overloads) return;
  findings.push_back(
      {kOtherOverloads,
       wants_edge ? "operators were saved as ATen's overloads, not as Edge's"
                  : "operators were saved as Edge's overloads, not as ATen's",
       nullptr,
       {"they were checked all the same, but upstream's verifier rejects them for that alone"},
       wants_edge ? "save `executorch.exir.to_edge(program).exported_program()`"
                  : "check it with --target edge"});
}

}  // namespace

std::vector<Finding> well_formedness_findings(const Program& program) {
  std::vector<Finding> findings = program.defects;
  program.graph.for_each_node([&](const Node& node) {
    if (is_module_or_method(*node.op)) {
      findings.push_back({kModuleCall,
                          fmt::format("`{}` is a module or a method", node.op->name),
                          node.origin,
                          {},
                          "export the edited graph again, which traces through such calls"});
    } else if (node.origin->stack_trace.empty() && computes_tensor(node, program.graph)) {
      findings.push_back({kNoStackTrace,
                          "there is no stack trace to place problems by",
                          node.origin,
                          {},
                          "a pass that adds a node should copy its meta[\"stack_trace\"]"});
    }
  });
  return findings;
}

std::optional<Finding> operator_violation(const Node& node, SavedDialect dialect) {
  if (dialect == SavedDialect::ATen) return aten_violation(node);
  return dialect == SavedDialect::Core ? core_violation(node) : edge_operator_violation(node);
}

std::vector<Finding> dialect_findings(const Program& program, SavedDialect dialect,
                                      const std::vector<std::string>& allowed) {
  std::vector<Finding> findings;
  program.graph.for_each_node([&](const Node& node) {
    const auto names_it = [&](const std::string& name) {
      return name == node.op->name || name == node.op->base_name();
    };
    std::optional<Finding> finding;
    if (std::none_of(allowed.begin(), allowed.end(), names_it)) {
      finding = operator_violation(node, dialect);
    }
    if (!finding && dialect == SavedDialect::Edge && is_intact(node, program.graph)) {
      finding = edge_argument_violation(node, program.graph);
    }
    if (finding) findings.push_back(std::move(*finding));
  });
  if (dialect != SavedDialect::ATen) check_contiguity(program, findings);
  check_overloads(program, dialect, findings);
  return findings;
}

}  // namespace pt2c
