#pragma once

#include <vector>

#include "quant/index.h"

namespace pt2c::npu {

inline constexpr uint32_t kOnCpu = UINT32_MAX;

/// By the index of a NodeId: its partition, or kOnCpu.
using Assignment = std::vector<uint32_t>;

/// Puts the accepted nodes into the fewest partitions that have no cycle among them, in linear
/// time. They are numbered from 0 in the order in which they can run.
Assignment merge(const quant::Index& index, const std::vector<bool>& is_accepted);

/// Closes the gaps in the numbers, and returns how many partitions there are.
size_t renumber(Assignment& assignment);

}  // namespace pt2c::npu
