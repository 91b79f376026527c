#pragma once

// Walks over a canonical graph: one that is functional, and made of primitives and of operators
// that were kept whole. A pass maps such a graph to another; the last walk maps it to a target's.

#include <functional>
#include <span>

#include "lowering/legalise.h"

namespace pt2c {

/// What a pass does besides making the calls again. Each part may be empty.
struct Rewrite {
  /// Runs once the inputs are there.
  std::function<void()> before = {};
  /// Replaces a node, given its arguments in the new graph; or else leaves it to the target.
  std::function<std::optional<Tensors>(const Node& node, const Args& args)> node = {};
  /// Runs after the last node.
  std::function<void()> after = {};
};

/// Makes each call of `canonical` again, for `target`. Its inputs and outputs stay as they are.
Lowered rewrite(const Program& canonical, const Target& target, const Rewrite& replace = {},
                std::vector<Attempt>* attempts = nullptr);

/// Some of a graph's nodes, lowered as a graph of their own.
struct Subgraph {
  Graph graph;
  /// What its inputs are in the graph that it is from.
  std::vector<ValueId> operands = {};
};

/// The subgraph that computes `results` with `nodes`. Throws the Refusal if `target` refuses one.
Subgraph lower_subgraph(const Graph& canonical, std::span<const NodeId> nodes,
                        std::span<const ValueId> results, const Target& target,
                        std::vector<Attempt>* attempts = nullptr);

}  // namespace pt2c
