#pragma once

#include "diag/diagnostics.h"
#include "pt2c/check.h"

namespace pt2c {

struct TracedCheck {
  CheckResult result;
  /// What its diagnostics were gathered from. Unlike a name, which each subgraph may use again, an
  /// origin tells exactly which node is meant.
  std::vector<Finding> findings;
};

TracedCheck traced_check(const Model& model, const std::string& target,
                         const CheckOptions& options);

}  // namespace pt2c
