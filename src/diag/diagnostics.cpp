#include "diag/diagnostics.h"

#include <algorithm>

namespace pt2c {

void Diagnostics::add(const Finding& finding) {
  const auto [entry, is_new] =
      by_cause_.try_emplace({finding.code.text, finding.message}, diagnostics_.size());
  if (is_new) {
    Diagnostic& created = diagnostics_.emplace_back();
    created.code = finding.code.text;
    created.severity = finding.code.is_error() ? Severity::Error : Severity::Warning;
    created.target = target_;
    created.message = finding.message;
    created.op = finding.origin != nullptr ? finding.origin->op : "";
    created.notes = finding.notes;
    created.help = finding.help;
  }
  const size_t index = entry->second;
  if (finding.origin == nullptr || !listed_nodes_.emplace(index, finding.origin).second) return;
  diagnostics_[index].nodes.emplace_back(finding.origin->name);
  std::optional<Location> location = finding.origin->location();
  if (location && listed_lines_.emplace(index, location->file, location->line).second) {
    diagnostics_[index].locations.push_back(std::move(*location));
  }
}

void Diagnostics::add(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) add(finding);
}

bool has_errors(const std::vector<Finding>& findings) {
  return std::any_of(findings.begin(), findings.end(),
                     [](const Finding& each) { return each.code.is_error(); });
}

bool has_errors(const std::vector<Diagnostic>& diagnostics) {
  return std::any_of(diagnostics.begin(), diagnostics.end(),
                     [](const Diagnostic& each) { return each.severity == Severity::Error; });
}

}  // namespace pt2c
