#pragma once

#include <string_view>

namespace pt2c {

/// `pt2c::round_to_float8(x, dtype)` gives the float32 that a cast to `dtype` and back would.
inline constexpr std::string_view kRoundToFloat8 = "pt2c::round_to_float8";

}  // namespace pt2c
