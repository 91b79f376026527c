#pragma once

// Export keeps the branch that the example took at each test of a dynamic size, and records the
// test as a guard. At sizes that a guard forbids, the graph is not the model.

#include <optional>
#include <string>
#include <vector>

#include "ir/program.h"
#include "verify/guard_parser.h"

namespace pt2c {

struct UnprovedGuard {
  /// As the user would write it, such as `(x.shape[0] % 2) == 0`.
  std::string condition;
  /// Empty if pt2c cannot read it.
  std::optional<GuardExpression> expression;

  /// Whether it fails at every size that the inputs can have.
  bool never_holds() const;
};

/// The guards that a call can break to the harm of its result, and those that pt2c cannot read.
/// Left out are those that follow from the inputs' types and from export's assumption that a
/// dynamic size is at least 2, and those that only chose a layout.
std::vector<UnprovedGuard> unproved_guards(const Program& program);

}  // namespace pt2c
