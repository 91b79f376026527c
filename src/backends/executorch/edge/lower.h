#pragma once

#include "backends/executorch/edge/kernels.h"
#include "passes/legalise.h"
#include "pt2c/convert.h"

namespace pt2c::edge {

/// Lowers to Edge operators that have one of `kernels`, and to prim operators. A result that is a
/// Python scalar is one of the runtime's. Throws std::logic_error if the outcome has no errors, and
/// yet is not valid Edge.
Lowered lower(const Program& source, const KernelSet& kernels, const ConvertOptions& options = {},
              std::vector<Attempt>* attempts = nullptr);

}  // namespace pt2c::edge
