#pragma once

// Where a device would run each operator of a file that it takes as it is.

#include "partition/delegation.h"

namespace pt2c {

struct DeviceModel {
  /// Why the device does not take the node. Empty if it does.
  std::function<std::string(const Graph&, const Node&)> objection;
  int64_t (*multiply_accumulates)(const Graph&, const Node&);
  /// Whether the runtime computes the node as it loads, given that no operand varies.
  bool (*is_folded)(const Node&);
  /// Whether only the largest run of nodes between two that it rejects goes there.
  bool takes_one_partition = false;
  /// Whether its sizes must be static.
  bool needs_static_sizes = true;
};

/// Each subgraph has only its inputs and outputs. Nodes from `excluded` stay on the CPU.
Delegation place_nodes(const Graph& lowered, const DeviceModel& device, const Origins& excluded);

/// For each value, whether it follows from constants alone.
std::vector<bool> fixed_values(const Graph& graph);

}  // namespace pt2c
