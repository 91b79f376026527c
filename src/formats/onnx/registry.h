#pragma once

#include "ir/rules.h"

namespace pt2c::onnx {

/// The operators that ONNX takes whole, rather than decomposed.
const RuleSet& builtin_rules();

}  // namespace pt2c::onnx
