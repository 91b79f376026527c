#pragma once

// Which nodes of a canonical graph compute on integers, and so where its values are quantised.

#include <set>

#include "passes/rewrite.h"

namespace pt2c {

struct IntegerPlan {
  /// Of the activations.
  DType dtype = DType::Int8;
  /// Whether floats are to be avoided at any cost, as on an NPU. A CPU computes what lies between
  /// the layers of a transformer in floats, which is about as fast and far more accurate.
  bool avoids_floats = false;
  /// See WeightFormats.
  int largest_weight = 127;
  bool has_float_results = false;
  std::set<const Origin*> float_layers = {};

  /// A linear layer or a convolution that is to be quantised.
  bool is_integer_layer(const Graph& graph, const Node& node) const;
};

/// Whether the canonical graph is to keep the operator whole, if calibration cares.
std::optional<bool> is_calibrated_whole(const Operator& op);

bool is_layer(const Node& node);
/// Why no integer kernel takes the layer, or nothing.
std::string_view objection_to_integers(const Graph& graph, const Node& layer);
/// Whether it only picks or averages elements, so that its result keeps its operands' scale.
bool keeps_scale(const Node& node);
/// Of a `cat`, its first part. It may be none.
ValueId first_operand(const Node& node);
bool is_clamp(const Node& node);
/// Of a clamp. NaN for one that is computed.
std::pair<double, double> clamp_bounds(const Graph& graph, const Node& clamp);

/// Who reads each value of a graph's main block.
class Readers {
 public:
  explicit Readers(const Graph& graph);

  /// The nodes of the main block. What asks only for its size does not count.
  const std::vector<const Node*>& of(ValueId id) const { return nodes_[id.index]; }
  /// Whether it is an output, or a nested block reads it.
  bool escapes(ValueId id) const { return escapes_[id.index]; }
  /// Null unless one node alone reads it.
  const Node* only(ValueId id) const;
  /// The `kObserve` that the node's result goes to, perhaps through a clamp; or null.
  const Node* observer_of(const Node& node) const;

 private:
  std::vector<std::vector<const Node*>> nodes_;
  std::vector<bool> escapes_;
};

/// A pass that puts a `kObserve` on each value that an integer kernel reads or writes.
Lowered place_observers(const Program& program, const IntegerPlan& plan, const Target& canonical);

}  // namespace pt2c
