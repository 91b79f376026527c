#pragma once

#include <unordered_map>

#include "base/ids.h"
#include "ir/constant.h"

namespace pt2c {

/// Storing a larger weight transposed would take several passes over it.
inline constexpr uint64_t kLargestTransposedBytes = uint64_t{32} << 20;

/// A value that equals a view of a large weight, and so could be stored instead of computed.
struct WeightView {
  ValueId weight;
  Constant view;
};

/// By the index of the value.
using WeightViews = std::unordered_map<uint32_t, WeightView>;

}  // namespace pt2c
