#pragma once

#include <string_view>
#include <vector>

#include "pt2c/diagnostic.h"
#include "pt2c/levels.h"

namespace pt2c {

/// Throws an Error if a code is in two lists, or is neither in the registry nor `own_code`.
void validate_levels(const Levels& levels, std::string_view own_code = {});

std::vector<Diagnostic> at_levels(std::vector<Diagnostic> diagnostics, const Levels& levels);
/// As `at_levels`, but an error stays one.
std::vector<Diagnostic> with_warnings_at_levels(std::vector<Diagnostic> diagnostics, Levels levels);

}  // namespace pt2c
