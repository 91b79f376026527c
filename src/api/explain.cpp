#include "api/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/targets.h"
#include "base/nearest.h"
#include "base/text.h"
#include "diag/registry.h"
#include "ops/registry.h"
#include "partition/codes.h"
#include "schema/out_variant.h"
#include "schema/spelling.h"
#include "verify/edge_rows.h"

namespace pt2c {
namespace {

std::string indented(std::string_view text) {
  return join(split(text, '\n'), "\n",
              [](std::string_view line) { return line.empty() ? "" : "    " + std::string(line); });
}

/// PyTorch's operators, control flow, and Python's arithmetic.
std::vector<std::string_view> known_operators() {
  std::vector<std::string_view> names = torch_operators().names();
  names.insert(names.end(), {"higher_order::cond", "higher_order::map_impl", "higher_order::scan",
                             "higher_order::while_loop"});
  for (const std::string_view name : shared_rules().operators()) {
    if (!contains(name, "::")) names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string names_of(const std::vector<const Operator*>& operators) {
  return join(operators, ", ", [](const Operator* op) { return op->name; });
}

[[noreturn]] void reject_operator(const std::string& name) {
  std::vector<std::string_view> known = known_operators();
  const std::string_view base_name = before(name, ".");
  const std::vector<const Operator*> overloads = torch_operators().overloads_of(base_name);
  if (!overloads.empty()) {
    throw Error(fmt::format("there is no operator {}", name), "there are " + names_of(overloads));
  }
  for (std::string_view& each : known) {
    if (!contains(name, ".") && contains(each, "::")) each = before(each, ".");
  }
  known.erase(std::unique(known.begin(), known.end()), known.end());
  const std::string nearest = suggest_nearest(name, known);
  throw Error(fmt::format("there is no operator {}", name),
              nearest.empty() ? "`pt2c ops` lists them; for a model, give --node NAME" : nearest);
}

/// For each tensor, the dtypes that some row allows it.
std::string allowed_dtypes_text(const std::vector<const Signature*>& rows) {
  std::string text;
  for (size_t i = 0; i < rows[0]->parameters.size(); ++i) {
    DTypeSet allowed;
    for (const Signature* row : rows) {
      allowed = allowed | row->variables[row->parameters[i].variable.value_or(0)].dtypes;
    }
    text += fmt::format("  {}: {}\n", rows[0]->parameters[i].name, to_string(allowed));
  }
  return text;
}

std::string edge_text(const Operator& op) {
  const std::vector<const Signature*> rows = edge_rows_of(op);
  if (rows.empty()) {
    return fmt::format("Edge rows: none, so each tensor may be {}\n", to_string(edge_dtypes()));
  }
  std::string text = "Edge dtypes, of which only the rows below may be combined:\n" +
                     allowed_dtypes_text(rows) + "Edge rows:\n";
  for (const Signature* row : rows) text += "  " + edge_row_text(*row) + "\n";
  return text;
}

std::string operator_text(const Operator& op, const std::vector<std::string>& targets) {
  std::string text = fmt::format("{}\n", op.has_schema() ? op.schema : op.name);
  if (op.has_schema()) {
    std::string tags(trim(op.tags));
    std::erase(tags, '@');
    const Operator* out = out_variant_of(op);
    text += fmt::format("tags: {}\noverloads: {}\nout variant: {}\n", tags.empty() ? "none" : tags,
                        names_of(torch_operators().overloads_of(op.base_name())),
                        out != nullptr ? out->schema : "none");
  }
  text += "targets:\n";
  for (const std::string& target : targets) {
    const std::string_view how = target_named(target).support(op);
    text += fmt::format("  {}: {}\n", target, how.empty() ? "not supported" : how);
  }
  return op.has_schema() ? text + edge_text(op) : text;
}

/// A subgraph has names of its own, so several nodes may share one.
std::vector<const Node*> nodes_named(const Graph& graph, std::string_view name) {
  std::vector<const Node*> found;
  std::vector<std::string_view> names;
  graph.for_each_node([&](const Node& node) {
    const auto names_result = [&](ValueId id) { return id && graph[id].name == name; };
    if (node.origin->name == name ||
        std::any_of(node.results.begin(), node.results.end(), names_result)) {
      found.push_back(&node);
    }
    names.push_back(node.origin->name);
  });
  if (!found.empty()) return found;
  const std::string nearest = suggest_nearest(name, names);
  throw Error(fmt::format("the model has no node `{}`", name),
              nearest.empty() ? "`pt2c inspect MODEL --graph` shows them" : nearest);
}

std::string attempts_text(const Origin* origin, const std::vector<Attempt>& attempts) {
  std::string text;
  for (const Attempt& attempt : attempts) {
    if (attempt.origin != origin) continue;
    const std::string outcome = attempt.refusal.empty() ? "taken" : "refused: " + attempt.refusal;
    text += printable(fmt::format("{:{}}{} for {}: {}", "", 2 * (attempt.depth + 1), attempt.kind,
                                  attempt.op, outcome));
    text += "\n";
  }
  return text;
}

std::string heading_of(const Origin& origin) {
  const std::optional<Location> location = origin.location();
  return printable(
      fmt::format("{}: {}{}", origin.name, origin.op,
                  location ? fmt::format(" at {}:{}", location->file, location->line) : ""));
}

}  // namespace

std::string list_codes() {
  return join(code_registry(), "", [](const CodeEntry& entry) {
    return fmt::format("{}  {}\n", entry.code, entry.title);
  });
}

std::string explain_code(std::string_view code) {
  const CodeEntry& entry = code_entry(code);
  return fmt::format("{}[{}]: {}\n\n{}\n\nBad:\n\n{}\n\nGood:\n\n{}\n", name_of(entry.level()),
                     entry.code, entry.title, entry.explanation, indented(entry.bad_example),
                     indented(entry.good_example));
}

std::string explain_operator(std::string_view name, const std::vector<std::string>& targets) {
  std::string wanted = operator_as_typed(name);
  if (!contains(wanted, ".") && !contains(wanted, "::")) wanted.insert(0, "aten::");
  const std::vector<std::string_view> known = known_operators();
  if (std::binary_search(known.begin(), known.end(), wanted)) {
    return operator_text(Context().operator_named(wanted), targets);
  }
  const std::vector<const Operator*> overloads = torch_operators().overloads_of(wanted);
  if (overloads.empty()) reject_operator(wanted);
  return fmt::format("{} has these overloads:\n", wanted) +
         join(overloads, "", [](const Operator* op) { return fmt::format("  {}\n", op->schema); });
}

std::string explain_node(const Model& model, std::string_view node, const std::string& target,
                         const CheckOptions& options) {
  const Program& program = model.program();
  const std::vector<const Node*> nodes = nodes_named(program.graph, node);
  std::vector<Attempt> attempts;
  const std::vector<Finding> findings = target_named(target).findings(program, options, &attempts);
  return join(nodes, "\n", [&](const Node* each) {
    Diagnostics diagnostics(target);
    for (const std::vector<Finding>* some : {&program.defects, &findings}) {
      for (const Finding& finding : *some) {
        // That the model is not quantised is why each of its nodes is off the NPU.
        if (finding.origin == each->origin || finding.code == kNotQuantized)
          diagnostics.add(finding);
      }
    }
    std::string tried = attempts_text(each->origin, attempts);
    if (tried.empty() && diagnostics.all().empty()) {
      tried = !target_named(target).is_converted ? "  nothing is wrong with it\n"
              : program.defects.empty()
                  ? "  no rule was tried: it is unused, folded away, or needs no computing\n"
                  : "  no rule was tried, because the graph is not well formed\n";
    }
    return fmt::format("{}, for {}\n{}{}", heading_of(*each->origin), target, tried,
                       to_text(diagnostics.all()));
  });
}

std::vector<SupportedOperator> supported_operators(const std::vector<std::string>& targets) {
  Context context;
  std::vector<SupportedOperator> supported;
  for (const std::string_view name : known_operators()) {
    const Operator& op = context.operator_named(name);
    SupportedOperator entry{name, {}, {}};
    for (const std::string& each : targets) {
      const CheckTarget& target = target_named(each);
      if (const auto how = target.support(op); !how.empty())
        entry.support.push_back({target.name, how});
    }
    if (entry.support.empty()) continue;
    if (const Operator* out = out_variant_of(op)) entry.out_variant = out->name;
    supported.push_back(std::move(entry));
  }
  return supported;
}

}  // namespace pt2c
