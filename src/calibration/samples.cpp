#include "calibration/samples.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/progress.h"
#include "base/text.h"
#include "calibration/sample_files.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

/// For the values of all calls, in float and quantised.
constexpr int64_t kWorkingBytes = 768 << 20;
constexpr int64_t kOutputBytes = 64 << 20;
constexpr size_t kFewestUsed = 8;
constexpr size_t kMostHeldOut = 32;

struct Footprint {
  /// The most that is alive between two nodes, up to the last layer.
  int64_t working = 1;
  int64_t outputs = 1;
};

Footprint footprint_of(const Program& program, const Execution::Call& call) {
  const Graph& graph = program.graph;
  std::map<const Atom*, int64_t> symbols;
  const std::vector<const Input*> inputs = given_inputs(program);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = graph.type_of(inputs[i]->value.value()).shape;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      symbols[shape[axis].as_symbol()] = call.inputs[i].sizes()[axis];
  }
  Substitution sizes(
      [&](const Atom& symbol) { return symbols.try_emplace(&symbol, 2).first->second; });
  const auto bytes = [&](ValueId id) {
    const Type& type = graph.type_of(id);
    return std::abs(product(sizes.of(type.shape)).constant_term()) * info(type.dtype).bytes;
  };
  Footprint footprint;
  int64_t alive = 0;
  int64_t most = 0;
  for (const ValueId input : graph.main().inputs) alive += bytes(input);
  const std::vector<std::vector<ValueId>> dying = last_uses(graph, graph.main());
  for (size_t i = 0; i < graph.main().nodes.size(); ++i) {
    const Node& node = graph[graph.main().nodes[i]];
    most = std::max(most, alive);
    if (is_one_of(node.op->name, "aten::linear aten::convolution")) footprint.working = most + 1;
    for (const ValueId id : node.results) alive += bytes(id);
    for (const ValueId id : dying[i]) alive -= bytes(id);
  }
  for_each_value(graph.main().outputs, [&](ValueId id) { footprint.outputs += bytes(id); });
  return footprint;
}

/// Moves `count` evenly spread items out of `all`.
std::vector<PendingCall> take(std::vector<PendingCall>& all, size_t count) {
  std::vector<PendingCall> taken;
  std::vector<PendingCall> left;
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_taken = (i + 1) * count / all.size() > i * count / all.size();
    (is_taken ? taken : left).push_back(std::move(all[i]));
  }
  all = std::move(left);
  return taken;
}

Calls read_all(const std::vector<PendingCall>& pending, uint64_t& samples) {
  Calls calls(pending.size());
  run_in_parallel(calls.size(), SIZE_MAX, [&](size_t i) {
    report_progress({Progress::Stage::Running, 0, calls.size()});
    calls[i] = pending[i].read();
  });
  for (const PendingCall& each : pending) samples += each.samples;
  return calls;
}

}  // namespace

Samples read_samples(const std::vector<std::string>& paths, const Program& program,
                     const std::optional<Normalization>& normalization) {
  std::vector<PendingCall> all = list_calls(paths, program, normalization);
  const Footprint footprint = footprint_of(program, all.front().read());
  const size_t room = std::max<size_t>(kWorkingBytes / 2 / footprint.working, kFewestUsed);
  const size_t spare = std::max((all.size() + 4) / 8, all.size() - std::min(all.size(), room));
  const size_t measured = std::clamp<size_t>(kOutputBytes / footprint.outputs, 1, kMostHeldOut);
  Samples samples;
  Calibration& counts = samples.counts;
  for (const PendingCall& each : all) counts.samples += each.samples;
  samples.held_out = read_all(take(all, std::min(spare, measured)), counts.held_out);
  samples.used = read_all(take(all, std::min(all.size(), room)), counts.used);
  if (samples.held_out.empty()) samples.held_out = samples.used;
  // What is not used is still held to the inputs, so that a fault in it does not go unseen.
  run_in_parallel(all.size(), SIZE_MAX, [&](size_t i) {
    report_progress({Progress::Stage::Running, 0, all.size()});
    if (all[i].is_tensor) all[i].read();
  });
  return samples;
}

}  // namespace pt2c
