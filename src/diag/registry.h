#pragma once

// What each code means, from data/diagnostics.txt. docs/diagnostics.md is generated from it too.

#include <string_view>
#include <vector>

#include "pt2c/diagnostic.h"

namespace pt2c {

struct CodeEntry {
  std::string_view code;
  /// One line.
  std::string_view title;
  std::string_view explanation;
  std::string_view bad_example;
  std::string_view good_example;

  Severity level() const { return code.starts_with('W') ? Severity::Warning : Severity::Error; }
};

const std::vector<CodeEntry>& code_registry();
/// Null if there is none.
const CodeEntry* find_code(std::string_view code);
/// Throws an Error that names the nearest codes if there is none.
const CodeEntry& code_entry(std::string_view code);

inline std::string_view name_of(Severity severity) {
  return severity == Severity::Error ? "error" : "warning";
}

}  // namespace pt2c
