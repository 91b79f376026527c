#pragma once

#include <array>
#include <string_view>

#include "pt2c/check.h"

namespace pt2c {

/// As JSON and Python spell it.
inline std::string_view name_of(UnsupportedOperator::Kind kind) {
  constexpr std::array<std::string_view, 5> kNames{"unknown", "not_in_dialect", "no_rule",
                                                   "arguments", "opset"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace pt2c
