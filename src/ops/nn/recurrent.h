#pragma once

#include "ir/rules.h"

namespace pt2c {

/// `pt2c::recurrent_layer(cell, x, [state], [parameters], has_biases)` is one layer of a recurrent
/// network. `cell` is `lstm`, `gru`, `tanh` or `relu`. `x` is [steps, batch, features], and each
/// state is [directions, batch, features]. The results are the output, then the final state.
inline constexpr std::string_view kRecurrentLayer = "pt2c::recurrent_layer";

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
