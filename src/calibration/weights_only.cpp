#include "calibration/weights_only.h"

#include <algorithm>
#include <cmath>

#include "calibration/lockstep.h"
#include "calibration/loss.h"

namespace pt2c {
namespace {

Grid grid_of(const PlannedWeight& weight, const GroupFormat& format) {
  const int64_t high = format.bits == 4 ? 7 : 127;
  return {format.bits == 4 ? -8 : -high, high, format.group,
          [=, &weight](int64_t /*row*/, std::span<const float> group, const float* importance) {
            return stored_scale(group, importance, format, weight.name);
          }};
}

Array floats_of(const Graph& graph, const PlannedWeight& weight) {
  return Array(graph.constant_of(weight.id)->cast_to(DType::Float32));
}

GroupedCodes stored(const Array& rounded, const Array& scales, const GroupFormat& format,
                    SpilledConstants& spilled) {
  const int64_t length = count_of(rounded.sizes(), 1);
  const int64_t group_bytes = format.group * format.bits / 8;
  const Array codes(DType::UInt8, {scales.size(0), scales.size(1) * group_bytes});
  std::vector<float> row(scales.size(1) * format.group);
  for (int64_t i = 0; i < scales.numel(); ++i) {
    const int64_t group = i % scales.size(1);
    if (group == 0)
      std::copy_n(&rounded.floats()[i / scales.size(1) * length], length, row.begin());
    encode(std::span(row).subspan(group * format.group, format.group), scales.floats()[i],
           format.bits, codes.data() + i * group_bytes);
  }
  return {spilled.add(DType::UInt8, codes.sizes(), codes.bytes()),
          spilled.add(DType::BFloat16, scales.sizes(), scales.cast_to(DType::BFloat16).bytes())};
}

/// The values that `codes` stand for.
Array values_of(const GroupedCodes& stored, const GroupFormat& format, const Ints& sizes) {
  const Array codes(stored.codes);
  const Array scales(stored.scales.cast_to(DType::Float32));
  const Array values(DType::Float32, sizes);
  const int64_t length = count_of(sizes, 1);
  for (int64_t row = 0; row < sizes[0]; ++row) {
    const uint8_t* bytes = codes.data<uint8_t>() + row * codes.size(1);
    const float* steps = scales.data<float>() + row * scales.size(1);
    for (int64_t i = 0; i < length; ++i) {
      const int code = format.bits == 8 ? bytes[i] - 128 : (bytes[i / 2] >> (i % 2 * 4) & 15) - 8;
      values.floats()[row * length + i] = static_cast<float>(code) * steps[i / format.group];
    }
  }
  return values;
}

/// For each node, the weights that it or its blocks read.
std::map<const Node*, std::vector<PlannedWeight*>> readers_of(const Graph& graph,
                                                              std::span<PlannedWeight> weights) {
  std::map<const Node*, PlannedWeight*> own;
  for (PlannedWeight& weight : weights) {
    for (const Node* layer : weight.uses.layers) own[layer] = &weight;
  }
  std::map<const Node*, std::vector<PlannedWeight*>> readers;
  for (const NodeId id : graph.main().nodes) {
    const auto add = [&](const Node& node) {
      if (const auto found = own.find(&node); found != own.end())
        readers[&graph[id]].push_back(found->second);
    };
    add(graph[id]);
    for (const Arg& arg : graph[id].args) {
      if (arg.block()) graph.for_each_node(add, arg.block());
    }
  }
  return readers;
}

std::vector<OutputLoss> round_all(const Program& program, const Samples& samples,
                                  const std::vector<Arrays>& exact,
                                  std::span<PlannedWeight> weights) {
  const Graph& graph = program.graph;
  auto readers = readers_of(graph, weights);
  const Node* last_layer = nullptr;
  for (const NodeId id : graph.main().nodes) {
    if (readers.contains(&graph[id])) last_layer = &graph[id];
  }
  SpilledConstants spilled;
  Lockstep models(program, samples, last_layer);
  while (!models.is_done()) {
    const Node& node = models.next();
    Execution::Substitutes substitutes;
    for (PlannedWeight* weight : readers[&node]) {
      const GroupFormat& format = weight->choice().format;
      if (weight->choice().bits > 8) continue;
      const Constant& original = *graph.constant_of(weight->id);
      const Array values = weight->codes ? values_of(*weight->codes, format, original.sizes)
                                         : floats_of(graph, *weight);
      if (!weight->codes) {
        // What suits the inputs of one layer would harm another that shares the weight.
        const bool is_fitted =
            weight->uses.layers == std::vector{&node} && node.op->name != "aten::index_select";
        const RoundedLayer rounded =
            is_fitted ? models.round(values, grid_of(*weight, format), false)
                      : round_to_nearest(values, grid_of(*weight, format), weight->importance());
        weight->codes = stored(values, rounded.scales, format, spilled);
        weight->error = rounded.noise > 0 ? std::sqrt(rounded.noise / rounded.signal) : 0;
      }
      substitutes.emplace_back(weight->id, values.cast_to(original.dtype));
    }
    models.advance(substitutes);
  }
  return losses_of(program, exact, models.quantized().finish());
}

Candidates measure(const Program& program, const Samples& samples,
                   std::span<PlannedWeight> weights) {
  auto readers = readers_of(program.graph, weights);
  Candidates all(weights.size());
  for (Probe probe(program, samples); !probe.is_done(); probe.advance()) {
    for (const PlannedWeight* weight : readers[&probe.next()]) {
      std::vector<Candidate>& candidates = all[weight - weights.data()];
      if (!candidates.empty()) continue;
      double damage = 0;
      if (weight->choices.size() > 1) {
        const Array values = floats_of(program.graph, *weight);
        round_to_nearest(values, grid_of(*weight, weight->choices[0].format), weight->importance());
        const Execution::Substitutes rounded{
            {weight->id, values.cast_to(program.graph.dtype_of(weight->id))}};
        damage = probe.damage([&](Execution& calls) { calls.advance(rounded); });
      }
      // Each further bit halves the error.
      for (const PlannedWeight::Choice& choice : weight->choices)
        candidates.push_back(
            {choice.bytes, std::ldexp(damage, 2 * (weight->choices[0].bits - choice.bits))});
    }
  }
  return all;
}

}  // namespace

std::vector<OutputLoss> calibrate_weights(const Program& program, const Samples& samples,
                                          const Budget& budget, std::span<PlannedWeight> weights) {
  const std::vector<Arrays> exact = Execution(program, samples.held_out).finish();
  if (!budget) return round_all(program, samples, exact, weights);
  std::set<uint32_t> ids;
  for (const PlannedWeight& weight : weights) ids.insert(weight.id.index);
  std::vector<OutputLoss> losses;
  fit_budget(budget, measure(program, samples, weights), bytes_besides(program.graph, ids),
             [&](const std::vector<size_t>& chosen) {
               for (size_t i = 0; i < weights.size(); ++i) {
                 weights[i].chosen = chosen[i];
                 if (weights[i].error) weights[i].codes.reset();
               }
               return largest_loss(losses = round_all(program, samples, exact, weights));
             });
  return losses;
}

}  // namespace pt2c
