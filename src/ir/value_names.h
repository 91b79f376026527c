#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/name_map.h"
#include "ir/graph.h"

namespace pt2c {

/// Gives values distinct names, as close to the archive's as possible. Names are handed out in the
/// order of asking, so equal graphs get equal names whatever their ids.
class ValueNames {
 public:
  explicit ValueNames(const Graph& graph) : graph_(graph), names_(graph.value_count()) {}

  const std::string& of(ValueId value);
  bool is_named(ValueId value) const { return !names_[value.index].empty(); }
  /// Calls a value that has no name yet `wanted`, if that is free.
  const std::string& give(ValueId value, std::string_view wanted);
  /// A name that nothing has had.
  std::string fresh(std::string_view wanted);

 private:
  const Graph& graph_;
  std::vector<std::string> names_;
  /// For each name in use, the last suffix tried after it.
  NameMap<std::string, size_t> taken_;
};

}  // namespace pt2c
