#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "diag/codes.h"
#include "diag/origin.h"
#include "pt2c/diagnostic.h"

namespace pt2c {

/// Something wrong at one node, or with the program as a whole.
struct Finding {
  Code code;
  std::string message;
  const Origin* origin = nullptr;
  std::vector<std::string> notes = {};
  std::string help = {};
};

bool has_errors(const std::vector<Finding>& findings);

/// Gathers findings into diagnostics: those with one code and one message have one cause.
class Diagnostics {
 public:
  explicit Diagnostics(std::string target) : target_(std::move(target)) {}

  void add(const Finding& finding);
  void add(const std::vector<Finding>& findings);
  /// In the order of their first findings.
  const std::vector<Diagnostic>& all() const { return diagnostics_; }

 private:
  std::string target_;
  std::vector<Diagnostic> diagnostics_;
  std::map<std::pair<std::string_view, std::string>, size_t> by_cause_;
  std::set<std::pair<size_t, const Origin*>> listed_nodes_;
  std::set<std::tuple<size_t, std::string, int>> listed_lines_;
};

}  // namespace pt2c
