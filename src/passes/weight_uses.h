#pragma once

// How a canonical graph uses its matrices of weights, and what that says of their sensitivity.

#include <map>

#include "ir/graph.h"

namespace pt2c {

struct WeightUses {
  /// Linear layers, convolutions and embeddings.
  std::vector<const Node*> layers;
  bool is_tied = false;
  /// Whether it gives the values of attention, and several heads share each.
  bool gives_shared_values = false;
  /// The gain of a norm straight before a layer, which tells how large each of its inputs is.
  const Constant* input_gain = nullptr;
};

/// By the weight's index. Left out is a weight that anything else uses too.
std::map<uint32_t, WeightUses> weight_uses(const Graph& graph);

}  // namespace pt2c
