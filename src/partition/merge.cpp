// A node's depth counts the partitions that must run from it to the end: along each path, one for
// every stretch of accepted nodes. Accepted nodes of one depth form a partition. No path leaves it
// and comes back, as that would add a stretch. And no two partitions can merge: from each node a
// path leads through the CPU to every lesser depth.

#include "partition/merge.h"

#include <algorithm>

namespace pt2c::npu {

Assignment merge(const quant::Index& index, const std::vector<bool>& is_accepted) {
  std::vector<uint32_t> depths(is_accepted.size(), 0);
  uint32_t deepest = 0;
  for (auto id = index.nodes().rbegin(); id != index.nodes().rend(); ++id) {
    const bool is_on_npu = is_accepted[id->index];
    uint32_t depth = is_on_npu ? 1 : 0;
    for (const ValueId result : index[*id].results) {
      for (const NodeId user : index.users(result)) {
        const bool ends_stretch = is_on_npu && !is_accepted[user.index];
        depth = std::max(depth, depths[user.index] + (ends_stretch ? 1 : 0));
      }
    }
    depths[id->index] = depth;
    deepest = std::max(deepest, depth);
  }
  Assignment assignment(is_accepted.size(), kOnCpu);
  for (const NodeId id : index.nodes()) {
    if (is_accepted[id.index]) assignment[id.index] = deepest - depths[id.index];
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

}  // namespace pt2c::npu
