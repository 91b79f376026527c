#include "pt2/output_names.h"

#include <fmt/core.h>

#include <unordered_set>

#include "pt2c/error.h"

namespace pt2c {
namespace {

using Names = std::vector<std::string>;

Names texts_in(const Json& list) {
  Names texts;
  list.for_each([&](const Json& each) {
    texts.push_back(each.is_integer() ? std::to_string(each.integer())
                                      : std::string(each.string()));
  });
  return texts;
}

/// The keys of a container's children. Empty if it has none, or keeps them in a way of its own.
Names keys_of(const Json& container, const Json& module) try {
  const std::string_view context = container.string_or_empty("context");
  if (container["type"].string() == "collections.namedtuple")
    return texts_in(module["treespec_namedtuple_fields"][context]["field_names"]);
  if (!context.starts_with('[')) return {};
  const JsonDocument document{Storage(std::string(context))};
  if (!context.starts_with("[[")) return texts_in(document.root());
  // A dataclass lists the fields that have a value, and then those that are None.
  std::vector<Names> lists;
  document.root().for_each([&](const Json& each) { lists.push_back(texts_in(each)); });
  return lists.at(0);
} catch (const Error&) {
  return {};
}

/// Appends a name for each leaf, which is empty unless some container on the way has keys.
void add_leaves(const Json& tree, const std::string& path, const Json& module, Names& leaves) {
  if (!tree.find("type")) return leaves.push_back(path);
  std::vector<Json> children;
  tree["children_spec"].for_each([&](const Json& child) { children.push_back(child); });
  const Names keys = keys_of(tree, module);
  const bool has_keys = keys.size() == children.size();
  for (size_t i = 0; i < children.size(); ++i) {
    const std::string step = has_keys ? keys[i] : std::to_string(i);
    constexpr size_t kLongestName = 256;
    const std::string name = path.empty() ? (has_keys ? step : "") : path + "_" + step;
    add_leaves(children[i], name.substr(0, kLongestName), module, leaves);
  }
}

Names leaves_of(const Program& program, const Json& module) try {
  const JsonDocument document{Storage(program.output_structure)};
  Names leaves;
  // The tree follows the number of its protocol.
  document.root().for_each([&](const Json& part) {
    if (!part.is_integer()) add_leaves(part, "", module, leaves);
  });
  return leaves;
} catch (const Error&) {
  return {};
}

}  // namespace

void name_outputs_by_keys(Program& program, const Json& module) {
  if (program.output_structure.empty()) return;
  const Names leaves = leaves_of(program, module);
  std::vector<Output*> results;
  for (Output& output : program.outputs) {
    if (!output.updates) results.push_back(&output);
  }
  if (leaves.size() != results.size()) return;
  std::unordered_set<std::string> taken;
  for (const Input& input : program.inputs) taken.emplace(input.name);
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].empty()) taken.emplace(results[i]->name);
  }
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].empty()) continue;
    std::string name = leaves[i];
    while (!taken.insert(name).second) name += fmt::format("_{}", i);
    results[i]->name = program.graph.context().keep(name);
  }
}

}  // namespace pt2c
