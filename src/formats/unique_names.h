#pragma once

#include <fmt/core.h>

#include <set>
#include <string>

namespace pt2c {

class UniqueNames {
 public:
  /// Returns `name`, with a number after it if it is taken.
  std::string add(std::string_view name) {
    std::string unique(name);
    for (int i = 1; !taken_.insert(unique).second; ++i) unique = fmt::format("{}_{}", name, i);
    return unique;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace pt2c
