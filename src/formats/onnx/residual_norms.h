#pragma once

#include "passes/rewrite.h"

namespace pt2c::onnx {

/// Makes one node of ONNX Runtime's own from a sum and the RMS norm that follows it. The runtime
/// does that itself for a layer norm.
Lowered fuse_residual_norms(const Program& program, const Target& canonical);

}  // namespace pt2c::onnx
