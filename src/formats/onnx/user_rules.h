#pragma once

#include "formats/settings.h"
#include "lowering/override.h"

namespace pt2c::onnx {

/// The overloads and custom operators of `settings`. Throws an Error if one is malformed.
Override user_rules(const Settings& settings);

}  // namespace pt2c::onnx
