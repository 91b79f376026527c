#pragma once

#include "ir/rules.h"

namespace pt2c {

/// `pt2c::recurrent_layer(cell, x, [state], [parameters], has_biases)` is one layer of a recurrent
/// network. `cell` is `lstm`, `gru`, `tanh` or `relu`. `x` is [steps, batch, features], and each
/// state is [directions, batch, features]. The results are the output, then the final state.
inline constexpr std::string_view kRecurrentLayer = "pt2c::recurrent_layer";

/// A call of `aten::lstm.input` or its kin, with the steps along the first axis of `x`.
struct Network {
  std::string_view cell;
  Tensor x;
  /// Each is [layers * directions, batch, features].
  Tensors state;
  Tensors parameters;
  bool has_biases;
  int64_t layers;
  int64_t directions;
  double dropout;
};

/// The output and the final state, by one `kRecurrentLayer` after another.
Tensors run_network(const Network& network);
/// Lets `run` lower every kind of network.
void add_networks(RuleSet& rules, Tensors (*run)(const Network&));

struct CellWeights {
  Tensor input;
  Tensor hidden;
  MaybeTensor input_bias = {};
  MaybeTensor hidden_bias = {};
  MaybeTensor projection = {};
};

/// Sorts a layer's flat list of parameters into one cell for each direction.
std::vector<CellWeights> weights_by_direction(const Tensors& parameters, Dim directions,
                                              bool has_biases);

}  // namespace pt2c
