#include "calibration/calibrator.h"

#include "calibration/equalize.h"
#include "calibration/integer_graph.h"
#include "calibration/loss.h"
#include "calibration/weights_only.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// The passes here only add and scale, so one that fails has met a limit of the graph.
Program require_done(Lowered lowered) {
  for (const Finding& finding : lowered.findings) {
    if (finding.code.is_error()) throw Error("the model cannot be calibrated: " + finding.message);
  }
  return std::move(lowered.program);
}

/// The float model with its observers, and their scales.
struct Observed {
  Observed(const Program& floats, const IntegerPlan& plan, const Samples& samples,
           const Target& canonical)
      : program(
            require_done(equalize_channels(require_done(place_observers(floats, plan, canonical)),
                                           plan, samples.used, canonical))),
        quantizers(choose_quantizers(program, plan, samples.used)) {}

  Program program;
  Quantizers quantizers;
};

class IntegerCalibration {
 public:
  IntegerCalibration(const IntegerPlan& plan, WeightQuantizer& quantizer, const Program& floats)
      : plan_(plan), quantizer_(quantizer), graph_(floats.graph) {
    std::set<const Node*> main;
    for (const NodeId id : graph_.main().nodes) main.insert(&graph_[id]);
    graph_.for_each_node([&](const Node& node) {
      if (!is_layer(node) || weight_of(node) == nullptr) return;
      const std::array layers{&node};
      const std::string_view reason =
          quantizer.kept().find(graph_[node.args[1].value()].name, layers) != nullptr ? "it is kept"
          : !main.contains(&node) ? "it is inside a branch or a loop"
                                  : objection_to_integers(graph_, node);
      if (reason.empty()) return layers_.push_back(&node);
      plan_.float_layers.insert(node.origin);
      leave_in_float(node, reason);
    });
  }

  Lowered run(const Program& floats, const Samples& samples, const std::vector<Arrays>& exact,
              const Budget& budget, const Target& canonical) {
    std::optional<Observed> observed(std::in_place, floats, plan_, samples, canonical);
    IntegerLayers rounded;
    Calibration& calibration = quantizer_.calibration.emplace(samples.counts);
    const auto attempt = [&](const std::vector<size_t>& stays_float) {
      const size_t before = plan_.float_layers.size();
      for (size_t i = 0; i < stays_float.size(); ++i) {
        if (stays_float[i] != 0) plan_.float_layers.insert(layers_[i]->origin);
      }
      if (plan_.float_layers.size() > before) observed.emplace(floats, plan_, samples, canonical);
      rounded = round_layers(observed->program, plan_, observed->quantizers, samples);
      return largest_loss(calibration.outputs = losses_of(floats, exact, rounded.outputs));
    };
    if (budget) {
      std::set<uint32_t> weights;
      for (const Node* layer : layers_) weights.insert(layer->args[1].value().index);
      fit_budget(budget, candidates(*observed, samples), bytes_besides(graph_, weights), attempt);
    } else {
      attempt({});
    }
    report(rounded);
    return with_integers(observed->program, observed->quantizers, rounded.layers, canonical);
  }

 private:
  const Constant* weight_of(const Node& layer) const {
    return graph_.constant_of(calls::Layer(layer.args).weight.value());
  }

  /// Each channel has a scale and a zero point for its weights, and as much for its bias.
  uint64_t integer_bytes(const Node& layer) const {
    return weight_of(layer)->numel() + 16 * weight_of(layer)->sizes[0];
  }

  WeightQuantizer::Record& record(const Node& layer) {
    const ValueId weight = calls::Layer(layer.args).weight.value();
    return quantizer_.record(layer_name(graph_, layer, weight), as_matrix(*weight_of(layer)));
  }

  void leave_in_float(const Node& layer, std::string_view reason) {
    if (weight_of(layer)->numel() == 0) return;
    WeightQuantizer::Record& entry = record(layer);
    entry.bits = 32;
    entry.reason = reason;
  }

  Candidates candidates(const Observed& observed, const Samples& samples) const {
    std::map<const Origin*, double> damages =
        measure_layers(observed.program, plan_, observed.quantizers, samples);
    Candidates all;
    for (const Node* layer : layers_)
      all.push_back(
          {{integer_bytes(*layer), damages[layer->origin]}, {weight_of(*layer)->byte_size(), 0}});
    return all;
  }

  void report(const IntegerLayers& rounded) {
    std::map<const Origin*, double> errors;
    for (const auto& [node, layer] : rounded.layers)
      errors[node->origin] = std::max(errors[node->origin], layer.error);
    for (const Node* layer : layers_) {
      if (!errors.contains(layer->origin)) {
        leave_in_float(*layer, "it has too much effect on the outputs");
        continue;
      }
      WeightQuantizer::Record& entry = record(*layer);
      entry.bits = 8;
      entry.bytes_after = integer_bytes(*layer);
      entry.error = errors[layer->origin];
    }
  }

  IntegerPlan plan_;
  WeightQuantizer& quantizer_;
  const Graph& graph_;
  /// Those that may be quantised.
  std::vector<const Node*> layers_;
};

}  // namespace

Lowered calibrate(const CalibrationOptions& options, WeightQuantizer& quantizer,
                  const Program& source, const Program& program, const Target& canonical) {
  const auto read = [&] { return read_samples(options.paths, program, options.normalization); };
  if (!options.integers) {
    return quantizer.quantize(source, program, canonical, [&](std::span<PlannedWeight> weights) {
      const Samples samples = read();
      quantizer.calibration = samples.counts;
      quantizer.calibration->outputs = calibrate_weights(program, samples, options.budget, weights);
    });
  }
  const Samples samples = read();
  const std::vector<Arrays> exact = Execution(program, samples.held_out).finish();
  const Program floats = require_done(quantizer.quantize(source, program, canonical));
  return IntegerCalibration(*options.integers, quantizer, floats)
      .run(floats, samples, exact, options.budget, canonical);
}

}  // namespace pt2c
