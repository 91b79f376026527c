#pragma once

#include "passes/middle_end.h"

namespace pt2c::edge {

/// `(query, key, value, start, bias, scale)`, each as `[batch, tokens, heads, size]`. Without a
/// bias it is causal, and the first query has the position `start`.
inline constexpr std::string_view kLlmAttention = "pt2c::llm_attention";

/// A pass that hands attention to that kernel where it fits, and spells out the rest.
Lowered with_llm_attention(const Program& program, const Target& canonical);

}  // namespace pt2c::edge
