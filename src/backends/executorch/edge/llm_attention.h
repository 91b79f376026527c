#pragma once

#include "passes/middle_end.h"

namespace pt2c::edge {

/// `(query, key, value, start, bias, scale)`, each as `[batch, tokens, heads, size]`. Without a
/// bias it is causal, and the first query has the position `start`.
inline constexpr std::string_view kLlmAttention = "pt2c::llm_attention";

/// Decomposes each attention that was kept whole, unless it `may_use_kernel` of the library for
/// language models, and that one takes it.
Pass attention_pass(bool may_use_kernel);

}  // namespace pt2c::edge
