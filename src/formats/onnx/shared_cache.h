#pragma once

// A cache that callers may hand in as a longer buffer, which is then updated in place. That takes
// an attention mask, whose length tells how much of the buffer is in use.

#include "passes/passes.h"

namespace pt2c::onnx {

/// `canonical` lowered so, if it has such a mask and only GroupQueryAttention needs its cache.
/// Unless it `is_for_genai`, the node is told that the cache fills its buffer.
std::optional<Lowered> with_shared_cache(const Program& source, const Lowered& canonical,
                                         Target target, bool is_for_genai,
                                         std::vector<Attempt>* attempts);

}  // namespace pt2c::onnx
