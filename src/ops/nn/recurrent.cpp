// LSTM, GRU and Elman networks, and their cells.

#include "ops/nn/recurrent.h"

#include <algorithm>

#include "ops/core/control.h"
#include "ops/nn/linear.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Tensors gates_of(Tensor x, size_t count) { return split(x, Shape(count, x.size(-1) / count), -1); }

/// The next state, given what the input adds to the gates.
Tensors advance(std::string_view cell, Tensor from_input, const Tensors& state,
                const CellWeights& weights) {
  const Tensor from_state = linear_layer(state[0], weights.hidden, weights.hidden_bias);
  if (cell == "lstm") {
    require(state.size() == 2, "an LSTM has a hidden state and a cell state");
    const Tensors gates = gates_of(from_input + from_state, 4);
    const Tensor memory = sigmoid(gates[1]) * state[1] + sigmoid(gates[0]) * tanh(gates[2]);
    const Tensor hidden = sigmoid(gates[3]) * tanh(memory);
    return {weights.projection ? linear_layer(hidden, *weights.projection) : hidden, memory};
  }
  if (cell == "gru") {
    const Tensors x = gates_of(from_input, 3);
    const Tensors h = gates_of(from_state, 3);
    const Tensor candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
    return {(state[0] - candidate) * sigmoid(x[1] + h[1]) + candidate};
  }
  return {call(cell == "tanh" ? "aten::tanh" : "aten::relu", {from_input + from_state})};
}

/// The final state, and then the hidden state of every step.
Tensors run_direction(std::string_view cell, Tensor x, Tensors state, const CellWeights& weights,
                      bool backward) {
  const Tensor from_input = linear_layer(x, weights.input, weights.input_bias);
  const Dim steps = x.size(0);
  const auto take_step = [&](Dim step, const Tensors& before) {
    return advance(cell, select(from_input, 0, backward ? steps - 1 - step : step), before,
                   weights);
  };
  constexpr int64_t kMostUnrolledSteps = 1 << 14;
  if (!steps.is_static() || steps.constant_term() > kMostUnrolledSteps) {
    Tensors results = loop_over(steps, state, [&](Dim step, const Tensors& before) {
      Tensors after = take_step(step, before);
      after.push_back(after[0]);
      return after;
    });
    if (backward) results.back() = call("aten::flip", {results.back(), Ints{0}});
    return results;
  }
  Tensors history;
  for (int64_t step = 0; step < steps.constant_term(); ++step) {
    state = take_step(step, state);
    history.push_back(state[0]);
  }
  if (backward) std::reverse(history.begin(), history.end());
  state.push_back(stack(history, 0));
  return state;
}

Tensors run_layer(std::string_view cell, Tensor x, const Tensors& state, const Tensors& parameters,
                  bool has_biases) {
  Tensors outputs;
  std::vector<Tensors> finals(state.size());
  for (const CellWeights& weights :
       weights_by_direction(parameters, state[0].size(0), has_biases)) {
    const size_t direction = outputs.size();
    Tensors initial;
    for (const Tensor part : state) initial.push_back(select(part, 0, direction));
    const Tensors results = run_direction(cell, x, initial, weights, direction == 1);
    outputs.push_back(results.back());
    for (size_t i = 0; i < state.size(); ++i) finals[i].push_back(results[i]);
  }
  Tensors results{cat(outputs, 2)};
  for (const Tensors& parts : finals) results.push_back(stack(parts, 0));
  return results;
}

/// An LSTM's state is a list of two tensors; that of the others is one tensor.
Tensors as_state(const Arg& hx) {
  Tensors state;
  hx.for_each_leaf([&](const Arg& part) { state.emplace_back(part.value()); });
  require(!state.empty(), "there is no initial state");
  return state;
}

void add_network(RuleSet& rules, std::string_view op, std::string_view cell,
                 Tensors (*run)(const Network&)) {
  rules.add(op, [cell, run](Tensor x, const Arg& hx, const Tensors& parameters, bool has_biases,
                            int64_t layers, double dropout, bool train, bool bidirectional,
                            bool batch_first) {
    const int64_t time_axis = batch_first ? 1 : 0;
    Tensors results = run({cell, transpose(x, 0, time_axis), as_state(hx), parameters, has_biases,
                           layers, bidirectional ? 2 : 1, train ? dropout : 0});
    results[0] = transpose(results[0], 0, time_axis);
    return results;
  });
}

void add_cell(RuleSet& rules, std::string_view op, std::string_view cell) {
  const auto step = [cell](Tensor x, const Arg& hx, Tensor input_weight, Tensor hidden_weight,
                           MaybeTensor input_bias, MaybeTensor hidden_bias) {
    return advance(cell, linear_layer(x, input_weight, input_bias), as_state(hx),
                   {input_weight, hidden_weight, input_bias, hidden_bias});
  };
  rules.add(op, step, Promote::Halves);
}

}  // namespace

Tensors run_network(const Network& network) {
  auto [cell, x, state, parameters, has_biases, layers, directions, dropout] = network;
  require(layers > 0, "there must be at least one layer");
  const int64_t per_layer = std::ssize(parameters) / layers;
  std::vector<Tensors> finals(state.size());
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (layer > 0 && dropout > 0) x = call("aten::dropout", {x, dropout, true});
    Tensors initial;
    for (const Tensor part : state)
      initial.push_back(narrow(part, 0, layer * directions, directions));
    const auto first = parameters.begin() + layer * per_layer;
    const Tensors results = call_many(
        kRecurrentLayer, {cell, x, initial, Tensors(first, first + per_layer), has_biases});
    x = results[0];
    for (size_t i = 0; i < state.size(); ++i) finals[i].push_back(results[i + 1]);
  }
  Tensors results{x};
  for (const Tensors& parts : finals) results.push_back(cat(parts, 0));
  return results;
}

void add_networks(RuleSet& rules, Tensors (*run)(const Network&)) {
  add_network(rules, "aten::lstm.input", "lstm", run);
  add_network(rules, "aten::gru.input", "gru", run);
  add_network(rules, "aten::rnn_tanh.input", "tanh", run);
  add_network(rules, "aten::rnn_relu.input", "relu", run);
}

std::vector<CellWeights> weights_by_direction(const Tensors& parameters, Dim directions,
                                              bool has_biases) {
  const size_t count = parameters.size() / (directions.is(2) ? 2 : 1);
  const size_t without_projection = has_biases ? 4 : 2;
  require(count == without_projection || count == without_projection + 1,
          "a layer has the wrong number of parameters");
  std::vector<CellWeights> cells;
  for (size_t first = 0; first + count <= parameters.size(); first += count) {
    CellWeights weights{parameters[first], parameters[first + 1]};
    if (has_biases) {
      weights.input_bias = parameters[first + 2];
      weights.hidden_bias = parameters[first + 3];
    }
    if (count > without_projection) weights.projection = parameters[first + without_projection];
    cells.push_back(weights);
  }
  return cells;
}

void add_recurrent_rules(RuleSet& rules) {
  rules.add(kRecurrentLayer, run_layer, Promote::Halves);
  add_networks(rules, run_network);
  add_cell(rules, "aten::lstm_cell", "lstm");
  add_cell(rules, "aten::gru_cell", "gru");
  add_cell(rules, "aten::rnn_tanh_cell", "tanh");
  add_cell(rules, "aten::rnn_relu_cell", "relu");
}

}  // namespace pt2c
