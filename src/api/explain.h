#pragma once

// The answers of `pt2c explain` and `pt2c ops`. Each throws an Error for an unknown name, with the
// nearest known ones as its help.

#include <string>
#include <string_view>
#include <vector>

#include "pt2c/check.h"

namespace pt2c {

/// One line for each code.
std::string list_codes();
std::string explain_code(std::string_view code);
/// Its schema, tags, overloads, out variant and Edge rows, and how each of `targets` takes it.
std::string explain_operator(std::string_view name, const std::vector<std::string>& targets);
/// Each rule that `target` tried for the node, and what it found wrong there.
std::string explain_node(const Model& model, std::string_view node, const std::string& target,
                         const CheckOptions& options);

struct SupportedOperator {
  struct Support {
    std::string_view target;
    /// Such as `rule` or `decomposition`.
    std::string_view how;
  };

  std::string_view op;
  /// Empty if it has none.
  std::string_view out_variant;
  std::vector<Support> support;
};

/// The operators that at least one of `targets` takes, sorted.
std::vector<SupportedOperator> supported_operators(const std::vector<std::string>& targets);

}  // namespace pt2c
