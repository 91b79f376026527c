#include "ir/value_names.h"

namespace pt2c {

const std::string& ValueNames::of(ValueId value) {
  if (is_named(value)) return names_[value.index];
  if (!graph_[value].name.empty()) return give(value, graph_[value].name);
  const Node* producer = graph_.producer_of(value);
  if (producer == nullptr) return give(value, graph_[value].constant ? "const" : "arg");
  // No name in an archive has a dot and then a number, so these take none of them away.
  return give(value,
              std::string(producer->origin != nullptr ? producer->origin->name : "tmp") + ".0");
}

const std::string& ValueNames::give(ValueId value, std::string_view wanted) {
  return names_[value.index] = fresh(wanted);
}

std::string ValueNames::fresh(std::string_view wanted) {
  std::string name(wanted.empty() ? "value" : wanted);
  const auto [suffix, is_free] = taken_.find_or_add(name);
  if (is_free) return name;
  const std::string stem = name.ends_with(".0") ? name.substr(0, name.size() - 1) : name + ".";
  do {
    name = stem + std::to_string(++suffix);
  } while (!taken_.find_or_add(name).second);
  return name;
}

}  // namespace pt2c
