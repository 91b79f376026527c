#pragma once

#include "passes/passes.h"

namespace pt2c::edge {

/// `(query, key, value, start, bias, scale)`, each as `[batch, tokens, heads, size]`. Without a
/// bias it is causal, and the first query has the position `start`.
inline constexpr std::string_view kLlmAttention = "pt2c::llm_attention";

/// Hands attention to that kernel, where it fits.
MaybeTensor llm_attention(const RuleArguments& args);

}  // namespace pt2c::edge
