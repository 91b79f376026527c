#include "calibration/integer_layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "calibration/lockstep.h"
#include "ops/quantized/affine.h"
#include "passes/weight_plan.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

bool is_transposed(const Node& layer) {
  return layer.op->name == "aten::convolution" && calls::Convolution{layer.args}.is_transposed;
}

/// Swaps the first two axes of a transposed convolution's weight, whose second has the outputs.
Array by_output(const Node& layer, const Array& weight) {
  if (!is_transposed(layer)) return weight;
  Ints axes(weight.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[0], axes[1]);
  return weight.permuted(axes);
}

/// One integer layer, on its way from floats.
struct Layer {
  Layer(const Graph& graph, const Node& node, const IntegerPlan& plan, const Quantizers& quantizers,
        const Readers& readers)
      : weight_id(calls::Layer(node.args).weight.value()),
        bias_id(calls::Layer(node.args).bias.value()),
        weight(by_output(node, Array(*graph.constant_of(weight_id)))),
        bias(weight.size(0)),
        input_step(quantizers.at(calls::Layer(node.args).input.value().index).scale) {
    if (bias_id) {
      const Array given = Array(*graph.constant_of(bias_id)).expanded({weight.size(0)});
      std::ranges::copy(given.floats(), bias.begin());
    }
    const Node* observer = readers.observer_of(node);
    result_step = observer != nullptr ? quantizers.at(observer->results[0].index).scale : 0;
    const bool is_depthwise = weight.rank() > 2 && weight.size(1) == 1 && !is_transposed(node) &&
                              calls::Convolution{node.args}.groups.is(weight.size(0));
    const int64_t high = is_depthwise ? 127 : plan.largest_weight;
    // The kernel adds the bias to its products in 32 bits, and rescales by at least 2^-31.
    const double most_bias = plan.dtype == DType::Int8 ? 0x1p28 : 0x1p36;
    grid = {-high, high, count_of(weight.sizes(), 1),
            [=, this, name = layer_name(graph, node, weight_id)](
                int64_t row, std::span<const float> weights, const float*) {
              double scale =
                  std::max({std::fabs(bias[row]) / most_bias, result_step * 0x1p-26, 1e-30}) /
                  input_step;
              for (const float each : weights) {
                if (!std::isfinite(each)) {
                  throw Error(
                      fmt::format("the weight {} is not finite, and so cannot be quantised", name),
                      fmt::format("leave it as it is with --keep {}", name));
                }
                scale = std::max(scale, std::fabs(each) / static_cast<double>(high));
              }
              return static_cast<float>(scale);
            }};
  }
  Layer(const Layer&) = delete;

  ValueId weight_id;
  ValueId bias_id;
  /// With a row for each output channel.
  Array weight;
  std::vector<float> bias;
  double input_step;
  double result_step;
  Grid grid;
};

Array codes_of(const Array& rounded, std::span<const float> scales) {
  const Array codes(DType::Int8, rounded.sizes());
  const int64_t length = count_of(rounded.sizes(), 1);
  for (int64_t row = 0; row < rounded.size(0); ++row) {
    const std::span<const float> values = rounded.floats().subspan(row * length, length);
    std::ranges::transform(values, codes.data<int8_t>() + row * length, [&](float x) {
      return static_cast<int8_t>(x / scales[row] + std::copysign(0.5F, x));
    });
  }
  return codes;
}

double error_of(const Layer& layer, const RoundedLayer& rounded) {
  const std::span<const float> weights = layer.weight.floats();
  const double gain = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
  const double steps = gain * std::pow(layer.input_step, 2) +
                       static_cast<double>(layer.bias.size()) * std::pow(layer.result_step, 2);
  return rounded.signal > 0 ? std::sqrt((rounded.noise + steps / 12) / rounded.signal) : 0;
}

void quantize_result(Execution& calls, const Quantizers& quantizers, const Node& observer) {
  const ValueId id = observer.results[0];
  calls.change(id, [&](const Array& x) { return fake_quantized(x, quantizers.at(id.index)); });
}

}  // namespace

IntegerLayers round_layers(const Program& program, const IntegerPlan& plan,
                           const Quantizers& quantizers, const Samples& samples) {
  const Graph& graph = program.graph;
  const Readers readers(graph);
  const std::vector<uint32_t> uses = graph.use_counts();
  const Node* last_layer = nullptr;
  for (const NodeId id : graph.main().nodes) {
    if (plan.is_integer_layer(graph, graph[id])) last_layer = &graph[id];
  }
  IntegerLayers all;
  SpilledConstants spilled;
  Lockstep models(program, samples, last_layer);
  while (!models.is_done()) {
    const Node& node = models.next();
    if (!plan.is_integer_layer(graph, node)) {
      models.advance();
      if (node.op->name == kObserve) quantize_result(models.quantized(), quantizers, node);
      continue;
    }
    Layer layer(graph, node, plan, quantizers, readers);
    // Layers that share a weight get the same one, which is stored once.
    const bool is_fitted =
        !is_transposed(node) && (uses[layer.weight_id.index] == 1 || layer.grid.group == 1);
    const RoundedLayer rounded = is_fitted
                                     ? models.round(layer.weight, layer.grid, bool(layer.bias_id))
                                     : round_to_nearest(layer.weight, layer.grid, {});
    std::ranges::transform(layer.bias, rounded.bias_change, layer.bias.begin(), std::plus());
    const std::span<const float> scales = rounded.scales.floats();
    const Array codes = by_output(node, codes_of(layer.weight, scales));
    all.layers[&node] = {
        spilled.add(DType::Int8, codes.sizes(), codes.bytes()),
        {scales.begin(), scales.end()},
        is_transposed(node) ? 1 : 0,
        layer.grid.high,
        layer.bias_id ? layer.bias : std::vector<float>(),
        is_fitted ? error_of(layer, rounded) : std::sqrt(rounded.noise / (rounded.signal + 1e-30))};
    Execution::Substitutes substitutes{{layer.weight_id, by_output(node, layer.weight)}};
    if (layer.bias_id)
      substitutes.emplace_back(layer.bias_id, Array::of(layer.bias, {std::ssize(layer.bias)}));
    models.advance(substitutes);
  }
  all.outputs = models.quantized().finish();
  return all;
}

std::map<const Origin*, double> measure_layers(const Program& program, const IntegerPlan& plan,
                                               const Quantizers& quantizers,
                                               const Samples& samples) {
  const Graph& graph = program.graph;
  const Readers readers(graph);
  std::map<const Origin*, double> damages;
  for (Probe probe(program, samples); !probe.is_done(); probe.advance()) {
    const Node& node = probe.next();
    if (!plan.is_integer_layer(graph, node)) continue;
    const Layer layer(graph, node, plan, quantizers, readers);
    round_to_nearest(layer.weight, layer.grid, {});
    damages[node.origin] += probe.damage([&](Execution& calls) {
      const Node& next = calls.next();
      if (&next == &node) {
        quantize_result(calls, quantizers, *graph.producer_of(node.args[0].value()));
        return calls.advance({{layer.weight_id, by_output(node, layer.weight)}});
      }
      calls.advance();
      if (&next == readers.observer_of(node)) quantize_result(calls, quantizers, next);
    });
  }
  return damages;
}

}  // namespace pt2c
