#pragma once

#include <unordered_set>

#include "ir/program.h"

namespace pt2c::pte {

/// It takes one vector of indices, none of them negative.
inline constexpr std::string_view kPutInPlace = "aten::index_put_";

/// The calls of `index_put` that lead from a buffer to its new value, and that can write straight
/// into it, since nothing reads the old value afterwards. So a step does not copy a cache.
std::unordered_set<const Node*> updates_in_place(const Program& program);

}  // namespace pt2c::pte
