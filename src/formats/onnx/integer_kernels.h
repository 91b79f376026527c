#pragma once

// ONNX Runtime fuses an operator between DequantizeLinear and QuantizeLinear into a kernel on the
// codes. These rules keep that right. They come before the built-in ones.

#include "ir/graph.h"
#include "ir/rules.h"

namespace pt2c::onnx {

/// False if only weights are quantised, or nothing is. Then no such kernel runs.
bool quantizes_activations(const Graph& graph);

/// Keeps an operator in floating point where the kernel would compute something else.
const RuleSet& integer_fusion_rules();

/// Turns int8 codes into uint8, with which no kernel saturates.
const RuleSet& unsigned_code_rules();

}  // namespace pt2c::onnx
