#pragma once

#include "formats/executorch/pte/bundle.h"
#include "formats/executorch/pte/emit.h"
#include "lowering/legalise.h"
#include "pt2c/output.h"

namespace pt2c::pte {

struct Assembled {
  std::vector<Finding> findings;
  /// These are empty if some finding is an error.
  PlannedMethod planned = {};
  RuntimeNeeds needs = {};
};

/// Turns an Edge graph into a method for `bundle`, and plans its memory for sizes up to `limits`.
Assembled assemble(const std::string& name, const Lowered& lowered,
                   const edge::KernelSet& available, const std::vector<DimensionLimit>& limits,
                   const EncodeDelegate& encode_delegate, Bundle& bundle);

}  // namespace pt2c::pte
