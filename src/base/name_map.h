#pragma once

#include <deque>
#include <functional>
#include <string_view>
#include <utility>

#include "base/hash_index.h"

namespace pt2c {

/// A map for a name of each of a graph's values. References to its items survive additions.
template <typename Name, typename Item>
class NameMap {
 public:
  /// The item of this name, and whether it had to be added.
  std::pair<Item&, bool> find_or_add(std::string_view name) {
    const size_t hash = std::hash<std::string_view>()(name);
    const auto has_name = [&](uint32_t at) { return entries_[at].first == name; };
    if (const uint32_t* at = index_.find(hash, has_name)) return {entries_[*at].second, false};
    index_.add(hash, entries_.size());
    return {entries_.emplace_back(name, Item()).second, true};
  }

  Item& operator[](std::string_view name) { return find_or_add(name).first; }

 private:
  std::deque<std::pair<Name, Item>> entries_;
  HashIndex index_;
};

}  // namespace pt2c
