#pragma once

#include "passes/override.h"
#include "pt2c/convert.h"

namespace pt2c::onnx {

/// The overloads and custom operators of `options`, which must outlive the result. Throws an Error
/// if one is malformed.
Override user_rules(const ConvertOptions& options);

}  // namespace pt2c::onnx
