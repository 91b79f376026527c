#pragma once

#include "backends/executorch/pte/memory_plan.h"
#include "passes/dispatcher.h"
#include "pt2c/convert.h"

namespace pt2c::pte {

/// All that `convert` decides before it writes. It refers to the source's context.
struct Compiled {
  std::vector<Finding> findings;
  /// These are empty if some finding is an error.
  Method method = {};
  MemoryPlan memory = {};
  /// Sorted, and without the prim operators.
  std::vector<std::string> kernels = {};

  RuntimeNeeds needs() const { return {kernels, memory.arena_bytes, memory.lower_bound}; }
};

Compiled compile(const Program& source, const ConvertOptions& options,
                 std::vector<Attempt>* attempts = nullptr);

}  // namespace pt2c::pte
