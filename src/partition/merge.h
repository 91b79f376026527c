#pragma once

#include <vector>

#include "partition/dependencies.h"

namespace pt2c {

inline constexpr uint32_t kOnCpu = UINT32_MAX;

/// For each node: its partition, or kOnCpu.
using Assignment = std::vector<uint32_t>;

/// Puts the accepted nodes into the fewest partitions that have no cycle among them, in linear
/// time. They are numbered from 0 in the order in which they can run.
Assignment merge(const Dependencies& dependencies, const std::vector<bool>& is_accepted);

/// Closes the gaps in the numbers, and returns how many partitions there are.
size_t renumber(Assignment& assignment);

/// The nodes' positions in an order in which each partition runs in one piece. A node on the CPU
/// runs just before the first partition that needs it; or as early as it can, if none does or if it
/// leads to a node that `is_urgent`.
std::vector<uint32_t> schedule(const Dependencies& dependencies, const Assignment& assignment,
                               std::vector<bool> is_urgent);

}  // namespace pt2c
