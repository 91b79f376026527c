#pragma once

// Quantised values whose channels can be scaled together, with the layers at either end making up
// for it, so that the model's outputs stay as they are.

#include "calibration/integer_plan.h"

namespace pt2c {

struct ChannelGroup {
  struct Member {
    /// A `kObserve`.
    const Node* observer;
    int64_t axis;
    /// The integer layers that read it.
    std::vector<const Node*> layers = {};
    /// The other nodes that take it scaled.
    std::vector<const Node*> carriers = {};
    /// The layers that give the other factor of such a product, and there undo its scales.
    std::vector<const Node*> gates = {};
    /// Whether floats are computed from it, which a product must first restore.
    bool is_restored = false;
    /// Whether it is computed in floats, which a product must first scale.
    bool is_scaled = false;
  };

  std::vector<Member> members;
  /// The integer layers that write to it.
  std::vector<const Node*> writers;
  int64_t channels = 0;
};

/// `graph` has its observers. Left out are the values that an operator needs as they are.
std::vector<ChannelGroup> channel_groups(const Graph& graph, const IntegerPlan& plan);

}  // namespace pt2c
