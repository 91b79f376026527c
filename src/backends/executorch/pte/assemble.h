#pragma once

#include "backends/executorch/pte/emit.h"
#include "backends/executorch/pte/memory_plan.h"
#include "passes/legalise.h"
#include "pt2c/output.h"

namespace pt2c::pte {

/// A program that is ready to be written. It refers to the source's context.
struct Assembled {
  std::vector<Finding> findings;
  /// These are empty if some finding is an error.
  Method method = {};
  MemoryPlan memory = {};
  RuntimeNeeds needs = {};
};

/// Turns an Edge graph into instructions, and plans their memory for sizes up to `limits`.
Assembled assemble(const Lowered& lowered, const edge::KernelSet& available,
                   const std::vector<DimensionLimit>& limits,
                   const EncodeDelegate& encode_delegate);

}  // namespace pt2c::pte
