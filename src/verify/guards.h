#pragma once

// Export keeps the branch that the example took at each test of a dynamic size, and records the
// test as a guard. At sizes that a guard forbids, the graph is not the model.

#include <string>
#include <vector>

#include "ir/program.h"

namespace pt2c {

struct UnprovedGuard {
  /// As the user would write it, such as `(x.shape[0] % 2) == 0`.
  std::string condition;
  /// No, if it fails at every size that the inputs can have.
  Truth holds;
};

/// The guards that do not follow from the inputs' types, or that pt2c cannot read.
std::vector<UnprovedGuard> unproved_guards(const Program& program);

}  // namespace pt2c
