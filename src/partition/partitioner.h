#pragma once

#include <optional>
#include <string>
#include <vector>

#include "partition/merge.h"
#include "partition/npu.h"

namespace pt2c::npu {

/// Where each node runs. The vectors are by the index of a NodeId.
struct Plan {
  Assignment assignment;
  size_t partition_count = 0;
  /// Each node on the CPU has a refusal, and no other.
  Verdicts verdicts;
  /// Why the node is a no-op, or empty.
  std::vector<std::string> no_ops;
  std::vector<bool> requantizes;
};

/// Asks `npu` about each node, merges those that it accepts, and dissolves the partitions that
/// would do nothing. `is_excluded` is by the index of a NodeId.
Plan plan_for(const quant::Index& index, const Npu& npu, const std::vector<bool>& is_excluded);

}  // namespace pt2c::npu
