#include "diag/levels.h"

#include <fmt/core.h>

#include <algorithm>

#include "diag/codes.h"
#include "diag/registry.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

bool lists(const std::vector<std::string>& codes, const std::string& code) {
  return std::find(codes.begin(), codes.end(), code) != codes.end();
}

}  // namespace

void validate_levels(const Levels& levels, std::string_view own_code) {
  const auto all = {&levels.deny, &levels.warn, &levels.ignore};
  for (const std::vector<std::string>* codes : all) {
    for (const std::string& code : *codes) {
      if (code.empty() || code != own_code) code_entry(code);
      const auto lists_it = [&](const auto* other) { return lists(*other, code); };
      if (std::count_if(all.begin(), all.end(), lists_it) == 1) continue;
      throw Error(fmt::format("{} is given more than one level", code),
                  "choose one of --deny, --warn and --ignore");
    }
  }
}

std::vector<Diagnostic> at_levels(std::vector<Diagnostic> diagnostics, const Levels& levels) {
  std::erase_if(diagnostics,
                [&](const Diagnostic& each) { return lists(levels.ignore, each.code); });
  for (Diagnostic& each : diagnostics) {
    if (lists(levels.deny, each.code)) each.severity = Severity::Error;
    if (lists(levels.warn, each.code)) each.severity = Severity::Warning;
  }
  return diagnostics;
}

std::vector<Diagnostic> with_warnings_at_levels(std::vector<Diagnostic> diagnostics,
                                                Levels levels) {
  for (Diagnostic& each : diagnostics) {
    if (each.severity != Severity::Error) continue;
    if (lists(levels.warn, each.code) || lists(levels.ignore, each.code)) {
      each.notes.emplace_back("--warn and --ignore do not apply: no right model can be written");
    }
  }
  const auto is_error = [](const std::string& code) { return Code{code}.is_error(); };
  std::erase_if(levels.warn, is_error);
  std::erase_if(levels.ignore, is_error);
  return at_levels(std::move(diagnostics), levels);
}

}  // namespace pt2c
