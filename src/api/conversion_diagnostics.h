#pragma once

#include <string>
#include <vector>

#include "formats/registry.h"
#include "ir/program.h"
#include "pt2c/convert.h"

namespace pt2c {

/// What `convert` reports: the `findings` of lowering `source`, and its likely mistakes. Levels
/// apply to warnings alone, so whatever could not be lowered stays an error.
std::vector<Diagnostic> conversion_diagnostics(const std::string& target,
                                               std::span<const NamedProgram> sources,
                                               const std::vector<Finding>& findings,
                                               const ConvertOptions& options);

}  // namespace pt2c
