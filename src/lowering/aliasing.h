#pragma once

// What the archive's nodes do to memory: which results share it, and which arguments are written.

#include <optional>
#include <vector>

#include "ir/graph.h"

namespace pt2c {

enum class Aliasing : uint8_t {
  None,
  /// Each result is a view of the argument that `viewed_by` names.
  View,
  /// The results may or may not share memory with any tensor argument.
  Unproved,
};

Aliasing aliasing_of(const Node& node, const Graph& graph);
/// Whether the node gives a view for some strides of its first argument, and a copy for others.
bool aliasing_depends_on_strides(const Node& node, const Graph& graph);

/// For a node that copies at the sizes that export assumed: sizes such that it gives a view if one
/// of them is 1.
Shape sizes_that_make_a_view(const Node& node, const Graph& graph);

/// The first tensor argument or, if that is a list, its item at the place of `result`.
ValueId viewed_by(const Node& view, ValueId result);
/// Which of the node's results this is.
size_t position_of(const Node& node, ValueId result);

/// A node that writes in place, as the functional operator that computes what it writes.
struct Mutation {
  /// Takes the node's arguments, but for `out` ones. Gives the node's results that are new tensors,
  /// and then a value for each written one. Null if there is no such operator.
  const Operator* functional = nullptr;
  Args args;
  std::vector<ValueId> written;
  /// Whether the node's results are the written tensors themselves, rather than new ones.
  bool returns_written = false;
};

std::optional<Mutation> mutation_of(const Node& node, const Graph& graph);

/// For each value, whether some node may write to its memory.
std::vector<bool> written_values(const Graph& graph);

}  // namespace pt2c
