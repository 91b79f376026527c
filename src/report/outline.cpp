#include "report/outline.h"

#include <algorithm>

namespace pt2c::reporting {
namespace {

/// Empty for a positional argument of an operator without a schema.
std::string_view argument_name(const Node& node, size_t i) {
  if (i < node.names.size()) return node.names[i];
  const std::vector<Parameter>& parameters = node.op->signature.parameters;
  return i < parameters.size() ? parameters[i].name : std::string_view();
}

}  // namespace

Outline::Outline(const Program& program) : graph_(program.graph), producers_(graph_.value_count()) {
  for (const Input& input : program.inputs) {
    const ValueId value = input.value.value();
    if (!value) continue;
    if (input.is_weight()) {
      weight_names_[value.index] = input.name;
    } else {
      producers_[value.index] = entries_.size();
      entries_.push_back({"input", input.name, {type_text(input.value, graph_)}});
    }
  }
  add_block(graph_.main(), 0);
  const Args& outputs = graph_.main().outputs;
  for (size_t i = 0; i < outputs.size() && i < program.outputs.size(); ++i) {
    entries_.push_back({"output",
                        program.outputs[i].name,
                        {type_text(outputs[i], graph_)},
                        producers_of({outputs[i]})});
  }
}

std::optional<size_t> Outline::position_of(const Origin* origin) const {
  const auto found = positions_.find(origin);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

void Outline::add_block(const Block& block, size_t scope) {
  for (const NodeId id : block.nodes) add_call(graph_[id], scope);
}

/// A call comes after the nodes of its subgraphs, and takes their outputs.
void Outline::add_call(const Node& node, size_t enclosing) {
  Entry entry{"call", node.origin->name, {}, {}, &node};
  entry.scope = scope_of(*node.origin, enclosing);
  entry.source = source_of(*node.origin);
  Args used = node.args;
  for (size_t i = 0; i < node.args.size(); ++i) {
    if (!node.args[i].block()) continue;
    add_subgraph(node, i, entry.scope.value_or(enclosing));
    used.emplace_back(graph_[node.args[i].block()].outputs);
  }
  entry.inputs = producers_of(used);
  for (const ValueId result : node.results) {
    entry.results.push_back(type_text(result, graph_));
    if (result) producers_[result.index] = entries_.size();
  }
  positions_[node.origin] = entries_.size();
  entries_.push_back(std::move(entry));
}

void Outline::add_subgraph(const Node& node, size_t argument, size_t scope) {
  const Block& block = graph_[node.args[argument].block()];
  // Each higher-order operator hands its last operands to the subgraph.
  std::vector<ValueId> operands;
  for (const Arg& arg : node.args)
    arg.for_each_leaf([&](const Arg& leaf) { operands.push_back(leaf.value()); });
  for (size_t i = 1; i <= std::min(operands.size(), block.inputs.size()); ++i) {
    const ValueId inner = block.inputs[block.inputs.size() - i];
    const ValueId outer = operands[operands.size() - i];
    if (inner && outer) producers_[inner.index] = producers_[outer.index];
  }
  const std::string_view name = argument_name(node, argument);
  scopes_.push_back({scope, scopes_[scope].path,
                     name.empty() ? "graph " + std::to_string(argument) : std::string(name),
                     node.op->name});
  add_block(block, scopes_.size() - 1);
}

std::vector<size_t> Outline::producers_of(const Args& args) const {
  std::vector<size_t> found;
  for_each_value(args, [&](ValueId value) {
    if (const std::optional<size_t> producer = producers_[value.index]) found.push_back(*producer);
  });
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::optional<size_t> Outline::scope_of(const Origin& origin, size_t enclosing) {
  if (origin.module_stack.empty() || origin.module_stack.starts_with("_empty_nn_module_stack"))
    return enclosing == 0 ? std::nullopt : std::optional(enclosing);
  size_t scope = enclosing;
  // Entries are `key,path,class`, outermost first. Each call of a module has its own key.
  for (const std::string_view entry : split(origin.module_stack, ';')) {
    const std::string_view path = before(after(entry, ","), ",");
    const std::string_view type = after(after(entry, ","), ",");
    if (path.empty() && scopes_[0].type.empty()) scopes_[0].type = type;
    const std::string outer = std::string(scopes_[enclosing].path) + ".";
    if (path.empty() || outer.starts_with(std::string(path) + ".")) continue;
    const auto [found, is_new] = scope_ids_.try_emplace({scope, entry}, scopes_.size());
    if (is_new) scopes_.push_back({scope, path, "", type});
    scope = found->second;
  }
  return scope;
}

std::optional<size_t> Outline::source_of(const Origin& origin) {
  const auto [found, is_new] = source_ids_.try_emplace(origin.stack_trace);
  if (!is_new) return found->second;
  if (std::optional<Location> location = origin.location()) {
    found->second = sources_.size();
    sources_.push_back(std::move(*location));
  }
  return found->second;
}

std::string Outline::text_of(const Arg& arg) const {
  if (arg.is(Arg::Kind::List))
    return "[" + join(arg.items(), ", ", [&](const Arg& item) { return text_of(item); }) + "]";
  if (!arg.value()) return to_string(arg);
  const auto weight = weight_names_.find(arg.value().index);
  const std::string_view name =
      weight == weight_names_.end() ? graph_[arg.value()].name : weight->second;
  return std::string(name) + ": " + type_text(arg, graph_);
}

void Outline::write_arguments(PageWriter& json, const Node& node) const {
  json.key("arguments").begin_array();
  for (size_t i = 0; i < node.args.size(); ++i) {
    json.begin_array().string(printable(argument_name(node, i)));
    json.string(printable(text_of(node.args[i]))).end_array();
  }
  json.end_array();
}

void Outline::write(PageWriter& json) const {
  json.objects("scopes", scopes_, [&](const Scope& scope) {
    json.number("parent", scope.parent).text("path", scope.path);
    json.text("subgraph", scope.subgraph).text("type", scope.type);
  });
  json.objects("sources", sources_, [&](const Location& location) {
    json.text("file", location.file).number("line", location.line);
    json.text("function", location.function).text("text", location.source);
  });
  json.objects("nodes", entries_, [&](const Entry& entry) {
    json.text("kind", entry.kind).text("name", entry.name);
    json.texts("results", entry.results).numbers("inputs", entry.inputs);
    if (entry.call == nullptr) return;
    json.text("op", entry.call->op->name).number("scope", entry.scope);
    json.number("source", entry.source);
    write_arguments(json, *entry.call);
  });
}

}  // namespace pt2c::reporting
