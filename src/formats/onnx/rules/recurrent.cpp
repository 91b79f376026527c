#include "ops/nn/recurrent.h"

#include <algorithm>
#include <cstring>

#include "formats/onnx/rules/reduce.h"
#include "lowering/dispatcher.h"
#include "lowering/nan_checks.h"
#include "ops/core/check.h"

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

/// Whether `x` is a weight that has a NaN or an infinity. A linked one is not read.
bool is_broken_weight(Tensor x) {
  const Constant* weight = Dispatcher::current().graph().constant_of(x.id());
  if (weight == nullptr || !Dispatcher::current().target().choices.folds_weights) return false;
  bool is_finite = true;
  const Constant values = x.dtype() == DType::Float32 ? *weight : weight->cast_to(DType::Float32);
  values.stream([&](Bytes chunk) {
    for (size_t at = 0; at < chunk.size(); at += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, &chunk[at], sizeof value);
      is_finite &= std::isfinite(value);
    }
  });
  return !is_finite;
}

std::optional<Tensors> recurrent_layer(std::string_view cell, Tensor x, const Tensors& state,
                                       const Tensors& parameters, bool has_biases) {
  const Dim directions = state[0].size(0);
  const std::vector<CellWeights> cells = weights_by_direction(parameters, directions, has_biases);
  // ONNX Runtime loads a float64 LSTM or GRU, but cannot run it.
  if (cells[0].projection || x.dtype() == DType::Float64 || x.numel().is(0)) return {};
  if (std::any_of(parameters.begin(), parameters.end(), is_broken_weight)) return {};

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

/// True of the zeros that a network starts from by default.
bool is_surely_not_nan(Tensor x) {
  const Args* fill = made_by("aten::full", x);
  const auto elements = known_elements(fill != nullptr ? Tensor((*fill)[1].value()) : x);
  return elements && std::none_of(elements->begin(), elements->end(),
                                  [](Element each) { return std::isnan(each.real); });
}

/// NaN where the axes hold one, else 0. Magnitudes cannot cancel into a NaN.
Tensor nan_marks(Tensor x, const Ints& axes = {2}) {
  return minimum(reduce("ReduceL1", x, axes, true), 0);
}

Tensor running_sum(Tensor x, std::string_view manner) {
  return Op("CumSum", {x, Tensor(0)}).with(manner, 1).like(x);
}

/// Takes `marks`, which has a column for each direction or one for all, from the output `y`.
Tensor marked_output(Tensor y, Tensor marks) {
  if (marks.size(-1).is(1)) return y - marks;
  const Tensor halves = reshape(y, {y.size(0), y.size(1), 2, y.size(2) / 2});
  return reshape(halves - unsqueeze(marks, -1), y.shape());
}

/// ONNX Runtime's activations turn NaN into a number. In PyTorch, a NaN in the input or the state
/// fills the later steps of its sequence, in its own layer and in those above.
Tensors run_keeping_nans(const Network& network) {
  Tensors results = run_network(network);
  if (network.cell == "tanh" || network.x.dtype() == DType::Float64) return results;

  if (can_carry_checks()) {
    Tensors operands = network.state;
    std::erase_if(operands, is_surely_not_nan);
    operands.push_back(network.x - network.x);
    for (const Tensor x : operands)
      check(!has_nan(x), "a recurrent layer gets no NaN and no infinity");
    return results;
  }
  const Tensor by_step = nan_marks(network.x);
  Tensor at_end = nan_marks(network.x, {0, 2});
  // Infinities may meet in a NaN inside the kernel, and a NaN in a cell reaches only its own unit.
  check(!any(isinf(reduce("ReduceL1", network.x, {2}, true)), {0, 1, 2}),
        "the sequence of a recurrent layer has no infinity");
  if (network.state.size() == 2 && !is_surely_not_nan(network.state[1]))
    check(!has_nan(network.state[1]), "the cell state of an LSTM has no NaN");
  Tensor in_output = cumsum(by_step, 0);
  if (network.directions == 2)
    in_output = network.layers > 1 ? at_end : cat({in_output, running_sum(by_step, "reverse")}, 2);

  MaybeTensor in_state;
  for (const Tensor part : network.state) {
    if (!is_surely_not_nan(part))
      in_state = in_state ? *in_state + nan_marks(part) : nan_marks(part);
  }
  if (in_state) {
    const Tensor own = reshape(*in_state, {network.layers, network.directions, network.x.size(1)});
    const Tensor with_lower = own + running_sum(sum(own, {1}, true), "exclusive");
    at_end = at_end + reshape(with_lower, in_state->shape());
    in_output = in_output + transpose(select(with_lower, 0, -1), 0, 1);
  }
  results[0] = marked_output(results[0], in_output);
  for (size_t i = 1; i < results.size(); ++i) results[i] = results[i] - at_end;
  return results;
}

}  // namespace

void add_recurrent_rules(RuleSet& rules) {
  rules.add(kRecurrentLayer, recurrent_layer);
  add_networks(rules, run_keeping_nans);
}

}  // namespace pt2c::onnx
