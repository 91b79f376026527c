// A node's depth counts the partitions that must run from it to the end: along each path, one for
// every stretch of accepted nodes. Accepted nodes of one depth form a partition. No path leaves it
// and comes back, as that would add a stretch. And no two partitions can merge: from each node a
// path leads through the CPU to every lesser depth.

#include "partition/merge.h"

#include <algorithm>
#include <numeric>

namespace pt2c {

Assignment merge(const Dependencies& dependencies, const std::vector<bool>& is_accepted) {
  std::vector<uint32_t> depths(is_accepted.begin(), is_accepted.end());
  uint32_t deepest = 0;
  for (size_t node = depths.size(); node-- > 0;) {
    deepest = std::max(deepest, depths[node]);
    for (const uint32_t earlier : dependencies[node]) {
      const bool ends_stretch = is_accepted[earlier] && !is_accepted[node];
      depths[earlier] = std::max(depths[earlier], depths[node] + (ends_stretch ? 1 : 0));
    }
  }
  Assignment assignment(depths.size(), kOnCpu);
  for (size_t node = 0; node < depths.size(); ++node) {
    if (is_accepted[node]) assignment[node] = deepest - depths[node];
  }
  return assignment;
}

size_t renumber(Assignment& assignment) {
  std::vector<uint32_t> numbers(assignment.size(), kOnCpu);
  for (const uint32_t partition : assignment) {
    if (partition != kOnCpu) numbers[partition] = 0;
  }
  uint32_t count = 0;
  for (uint32_t& number : numbers) {
    if (number != kOnCpu) number = count++;
  }
  for (uint32_t& partition : assignment) {
    if (partition != kOnCpu) partition = numbers[partition];
  }
  return count;
}

std::vector<uint32_t> schedule(const Dependencies& dependencies, const Assignment& assignment,
                               std::vector<bool> is_urgent) {
  // Partition `p` runs at the time `2 * p + 1`, and the CPU at the even times.
  constexpr uint32_t kLast = UINT32_MAX - 1;
  std::vector<uint32_t> times(assignment.size(), kLast);
  for (size_t node = times.size(); node-- > 0;) {
    if (assignment[node] != kOnCpu) times[node] = 2 * assignment[node] + 1;
    for (const uint32_t earlier : dependencies[node]) {
      times[earlier] = std::min(times[earlier], times[node] / 2 * 2);
      if (is_urgent[node]) is_urgent[earlier] = true;
    }
  }
  for (size_t node = 0; node < times.size(); ++node) {
    if (assignment[node] != kOnCpu || !(is_urgent[node] || times[node] == kLast)) continue;
    times[node] = 0;
    for (const uint32_t earlier : dependencies[node])
      times[node] = std::max(times[node], (times[earlier] + 1) / 2 * 2);
  }
  std::vector<uint32_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t node) { return times[node]; });
  return order;
}

}  // namespace pt2c
