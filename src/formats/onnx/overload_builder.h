#pragma once

#include "ir/tensor.h"
#include "pt2c/overload.h"
#include "schema/matcher.h"

namespace pt2c::onnx {

/// Runs the overload's callback on arguments that `fit` its `signature`.
Tensors run_overload(const Overload& overload, const Signature& signature, const Match& fit,
                     const Types& results);

}  // namespace pt2c::onnx
