#pragma once

// Whole programs, exactly as they were saved.

#include <string>
#include <vector>

#include "ir/program.h"

namespace pt2c {

/// The importer's defects, calls of modules or methods, and missing stack traces.
std::vector<Finding> well_formedness_findings(const Program& program);

/// Each dialect includes the one before it, but for Edge's exemptions.
enum class SavedDialect : uint8_t { ATen, Core, Edge };

/// Whatever keeps a well-formed program out of `dialect`. The operators in `allowed`, named with or
/// without their overload, count as its own.
std::vector<Finding> dialect_findings(const Program& program, SavedDialect dialect,
                                      const std::vector<std::string>& allowed);

/// The first reason why the node's operator is not the dialect's, whatever its arguments.
std::optional<Finding> operator_violation(const Node& node, SavedDialect dialect);

}  // namespace pt2c
