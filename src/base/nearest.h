#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pt2c {

/// Such as "did you mean a or b?", with the few of `known` that are the fewest edits from `name`.
/// Empty if none is near.
std::string suggest_nearest(std::string_view name, const std::vector<std::string_view>& known);

}  // namespace pt2c
