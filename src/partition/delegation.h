#pragma once

// Hands the parts of a canonical program that a delegate takes to that delegate.

#include <unordered_set>

#include "passes/rewrite.h"

namespace pt2c {

/// `pt2c::delegate(index, [operands])` runs a subgraph, and has its results.
inline constexpr std::string_view kDelegate = "pt2c::delegate";

/// Where a node of the canonical program went.
struct Placement {
  const Origin* origin = nullptr;
  std::string_view op;
  /// The index of its subgraph.
  std::optional<size_t> partition = {};
  /// Why it has none. Empty if it is a view, or about sizes, and so costs nothing outside.
  std::string reason = {};
  /// Multiply-accumulates, at the largest sizes.
  int64_t macs = 0;
  /// What to change so that the device takes it.
  std::string help = {};
  /// Whether the device would take it, but for another node.
  bool is_stranded = false;
};

struct Delegation {
  std::vector<Subgraph> subgraphs;
  std::vector<Placement> placements;
};

/// A target's program with calls of a delegate in it.
struct Delegated {
  Lowered lowered;
  Delegation delegation = {};
};

using Origins = std::unordered_set<const Origin*>;

/// Replaces the nodes that `delegate` lowers by calls of subgraphs, in every block. Nodes from
/// `excluded` stay. Appends to `attempts`, if given, each rule that it tries on a single node.
Delegation delegate_to(const Target& delegate, Graph& canonical, const Origins& excluded = {},
                       std::vector<Attempt>* attempts = nullptr);

/// Of a value, at the largest sizes. A size with no bound counts as its smallest.
int64_t largest_bytes(const Type& type);

}  // namespace pt2c
