#pragma once

#include "lowering/override.h"
#include "pt2c/convert.h"

namespace pt2c::onnx {

/// The overloads and custom operators of `options`. Throws an Error if one is malformed.
Override user_rules(const ConvertOptions& options);

}  // namespace pt2c::onnx
