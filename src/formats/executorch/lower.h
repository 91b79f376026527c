#pragma once

#include "formats/executorch/edge/kernels.h"
#include "pipeline/format.h"

namespace pt2c::executorch {

inline constexpr std::string_view kXnnpack = "xnnpack";

/// Throws an Error if the options name another delegate.
bool wants_delegate(const ConvertOptions& options);

/// For a runtime that has these kernels.
Delegated lower(const Program& source, const Pipeline& pipeline, const edge::KernelSet& kernels);

}  // namespace pt2c::executorch
