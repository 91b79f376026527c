#pragma once

#include <string_view>

namespace pt2c {

/// Such as `0.1.0`.
std::string_view version();

}  // namespace pt2c
