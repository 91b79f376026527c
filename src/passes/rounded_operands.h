#pragma once

#include <set>
#include <unordered_map>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// Rounding to integers makes a number of a NaN. A pass that has operands rounded tells this of
/// each node of its source graph, in order, and it keeps the model from losing one.
class RoundedOperands {
 public:
  explicit RoundedOperands(const Graph& source);

  /// For a node that rounds nothing.
  void pass_on(const Node& node, const Args& args);
  /// For one that rounds `x`, its first operand. Returns false if a NaN there may be the model's
  /// answer to an ordinary call: the caller must then pass it on to the node's result.
  bool guard(const Node& node, Tensor x);
  /// For one that rounds it to a fixed range, and whose result cannot hold a NaN.
  void require_numbers(const Node& node, Tensor x);
  /// After the last node. One check serves the sum of all that has the same shape.
  void add_checks();

 private:
  /// Which NaN can get to a value unchecked: an input's, or also one that the model computes.
  enum class Nan : uint8_t { None, Given, Computed };

  void search_later(Tensor x);

  const Graph& source_;
  std::set<const Node*> main_nodes_;
  std::unordered_map<const Node*, Tensor> split_operands_;
  /// By the index of a value.
  std::vector<Nan> nans_;
  Tensors totals_;
};

}  // namespace pt2c
