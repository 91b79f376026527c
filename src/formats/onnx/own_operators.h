#pragma once

// `--runtime onnxruntime`: rules that write that runtime's own operators.

#include "ir/rules.h"

namespace pt2c::onnx {

/// MatMulNBits.
const RuleSet& own_product_rules();
/// GroupQueryAttention, which alone can update a cache in place.
const RuleSet& own_attention_rules(bool is_for_genai);

inline constexpr std::string_view kGroupQueryAttention = "com.microsoft::GroupQueryAttention";

}  // namespace pt2c::onnx
