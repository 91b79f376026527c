#pragma once

#include "lowering/pattern.h"

namespace pt2c {

/// The operators that clamp their first operand, as a list of names.
inline constexpr std::string_view kClamps = "aten::relu aten::hardtanh aten::clamp";

/// The lower and the upper bound of a call of one of those. Refuses unless both are constant.
std::pair<double, double> bounds_of(const Dispatcher::Call& clamp);

}  // namespace pt2c
