#pragma once

#include "ir/rules.h"

namespace pt2c {

/// `(x, cos, sin, is_interleaved)` turns pairs of the last axis of `x`, which is
/// `[batch, heads, tokens, size]`. `cos` and `sin` are `[batch or 1, tokens, size / 2]`. A pair is
/// two neighbours if it is interleaved, and else one element from each half.
inline constexpr std::string_view kRotary = "pt2c::rotary";

}  // namespace pt2c
