#include "ops/nn/recurrent.h"

#include "onnx/op.h"

namespace pt2c::onnx {
namespace {

/// For each of ONNX's gates, its place among PyTorch's.
Ints gate_order(std::string_view cell) {
  if (cell == "lstm") return {0, 3, 1, 2};
  return cell == "gru" ? Ints{1, 0, 2} : Ints{0};
}

Tensor reorder_gates(Tensor x, const Ints& order) {
  const Dim size = x.size(0) / order.size();
  Tensors gates;
  for (const int64_t gate : order) gates.push_back(narrow(x, 0, size * gate, size));
  return cat(gates, 0);
}

/// The inputs that LSTM, GRU and RNN have in common.
Args layer_inputs(Tensor x, const Tensors& state, const std::vector<CellWeights>& cells,
                  const Ints& order) {
  Tensors input;
  Tensors hidden;
  Tensors biases;
  for (const CellWeights& weights : cells) {
    input.push_back(reorder_gates(weights.input, order));
    hidden.push_back(reorder_gates(weights.hidden, order));
    if (!weights.input_bias || !weights.hidden_bias) continue;
    biases.push_back(
        cat({reorder_gates(*weights.input_bias, order), reorder_gates(*weights.hidden_bias, order)},
            0));
  }
  const Arg bias = biases.empty() ? Arg() : stack(biases, 0);
  Args inputs{x, stack(input, 0), stack(hidden, 0), bias, /*sequence_lens=*/Arg()};
  inputs.insert(inputs.end(), state.begin(), state.end());
  return inputs;
}

std::optional<Tensors> recurrent_layer(std::string_view cell, Tensor x, const Tensors& state,
                                       const Tensors& parameters, bool has_biases) {
  const Dim directions = state[0].size(0);
  const std::vector<CellWeights> cells = weights_by_direction(parameters, directions, has_biases);
  // ONNX Runtime loads a float64 LSTM or GRU, but cannot run it.
  if (cells[0].projection || x.dtype() == DType::Float64 || x.numel().is(0)) return {};

  const Dim width = state[0].size(2);
  const std::string_view type = cell == "lstm" ? "LSTM" : (cell == "gru" ? "GRU" : "RNN");
  Op op(type, layer_inputs(x, state, cells, gate_order(cell)));
  op.with("hidden_size", width).with("direction", directions.is(2) ? "bidirectional" : "forward");
  if (cell == "gru") op.with("linear_before_reset", 1);
  if (cell == "relu") op.with("activations", Args(cells.size(), "Relu"));

  std::vector<Shape> shapes{{x.size(0), directions, x.size(1), width}};
  for (const Tensor part : state) shapes.push_back(part.shape());
  Tensors results = op.outputs(shapes);
  results[0] = directions.is(1) ? squeeze(results[0], 1) : flatten(transpose(results[0], 1, 2), 2);
  return results;
}

}  // namespace

void add_recurrent_rules(RuleSet& rules) { rules.add(kRecurrentLayer, recurrent_layer); }

}  // namespace pt2c::onnx
