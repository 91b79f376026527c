#pragma once

#include <string_view>

namespace pt2c {

/// `pt2c::split_rows(x, counts)` is a primitive that cuts `x` into runs of rows, as many as the
/// int64 vector `counts` has elements. They add up to all of its rows.
inline constexpr std::string_view kSplitRows = "pt2c::split_rows";

}  // namespace pt2c
