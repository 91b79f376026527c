#pragma once

// The targets of `check`, `ops` and `explain`. They are the dialects, and formats/registry.cpp.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/program.h"
#include "lowering/dispatcher.h"
#include "pt2c/check.h"

namespace pt2c {

struct CheckTarget {
  std::string_view name;
  /// Completes "the model is" and "the model is not".
  std::string verdict;
  /// Whether `convert` writes it, and so drops assertions.
  bool is_converted;
  /// What stands between the program and the target. Appends to `attempts`, if given, each rule
  /// that it tries.
  std::function<std::vector<Finding>(const Program&, const CheckOptions&, std::vector<Attempt>*)>
      findings;
  /// How the target takes the operator, such as `decomposition`. Empty if it never does.
  std::function<std::string_view(const Operator&)> support;
};

/// All but `kWellFormed`.
std::span<const CheckTarget> all_targets();
/// Throws an Error that lists the targets if there is none.
const CheckTarget& target_named(std::string_view name);

}  // namespace pt2c
