#include "calibration/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "calibration/loss.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

class Choice {
 public:
  Choice(const Candidates& layers, uint64_t other_bytes)
      : chosen(layers.size()), bytes(other_bytes), layers_(layers) {
    for (const std::vector<Candidate>& each : layers) bytes += each[0].bytes;
  }

  double damage() const {
    double total = 0;
    for (size_t i = 0; i < chosen.size(); ++i) total += layers_[i][chosen[i]].damage;
    return total;
  }

  /// Widens the layer that gains most for its bytes. False if none fits.
  bool widen(uint64_t most_bytes) {
    std::optional<size_t> best;
    double best_gain = -1;
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i] + 1 == layers_[i].size() || bytes + cost(i) > most_bytes) continue;
      const double gain = (layers_[i][chosen[i]].damage - layers_[i][chosen[i] + 1].damage) /
                          static_cast<double>(cost(i) + 1);
      if (gain > best_gain) std::tie(best, best_gain) = std::pair(i, gain);
    }
    if (!best) return false;
    bytes += cost(*best);
    ++chosen[*best];
    return true;
  }

  std::vector<size_t> chosen;
  uint64_t bytes;

 private:
  uint64_t cost(size_t layer) const {
    const Candidate* now = &layers_[layer][chosen[layer]];
    return std::max(now[1].bytes, now->bytes) - now->bytes;
  }

  const Candidates& layers_;
};

/// Each layer takes a run of its own, so they get few inputs.
std::span<const Execution::Call> few_of(const Calls& calls) {
  constexpr size_t kMostCalls = 4;
  constexpr int64_t kEnoughTokens = 128;
  size_t count = 0;
  for (int64_t tokens = 0; count < std::min(calls.size(), kMostCalls) && tokens < kEnoughTokens;) {
    const Array& first = calls[count++].inputs[0];
    tokens += is_floating(first.dtype()) || first.rank() > 2 ? 0 : first.numel();
  }
  return std::span(calls).first(count);
}

}  // namespace

void fit_budget(const Budget& budget, const Candidates& layers, uint64_t other_bytes,
                const std::function<double(const std::vector<size_t>&)>& attempt) {
  Choice choice(layers, other_bytes);
  const uint64_t most_bytes = budget.bytes.value_or(UINT64_MAX);
  if (choice.bytes > most_bytes) {
    throw Error(fmt::format("the model does not fit --max-size {}: it may take {} bytes",
                            most_bytes, choice.bytes),
                "--quantize int4 with a larger --group-size makes the smallest");
  }
  while (!budget.loss && choice.widen(most_bytes)) {
  }
  for (double margin = 0.9;; margin *= 0.8) {
    const double loss = attempt(choice.chosen);
    if (!budget.loss || loss <= *budget.loss) return;
    // The square of the loss goes with the damage.
    const double bearable = choice.damage() * margin * std::pow(*budget.loss / loss, 2);
    if (!choice.widen(most_bytes)) {
      throw Error(fmt::format("the loss is {:.3g} at best, which is above --max-loss {}", loss,
                              *budget.loss),
                  budget.bytes ? "allow a larger --max-size" : "allow more, or do not quantise");
    }
    while (!(choice.damage() < bearable) && choice.widen(most_bytes)) {
    }
  }
}

uint64_t bytes_besides(const Graph& graph, const std::set<uint32_t>& weights) {
  constexpr uint64_t kFixedBytes = 4096;
  constexpr uint64_t kNodeBytes = 200;
  constexpr uint64_t kWeightBytes = 1024;
  uint64_t bytes = kFixedBytes + kWeightBytes * weights.size();
  graph.for_each_node([&](const Node&) { bytes += kNodeBytes; });
  const std::vector<uint32_t> uses = graph.use_counts();
  for (uint32_t i = 0; i < uses.size(); ++i) {
    const Constant* constant = graph.constant_of(ValueId(i));
    if (constant != nullptr && uses[i] > 0 && !weights.contains(i)) bytes += constant->byte_size();
  }
  return bytes;
}

Probe::Probe(const Program& program, const Samples& samples)
    : program_(program),
      exact_(program, few_of(samples.used)),
      outputs_(Execution(exact_).finish()) {}

double Probe::damage(const std::function<void(Execution&)>& advance) const {
  Execution changed = exact_;
  while (!changed.is_done()) advance(changed);
  return damage_of(losses_of(program_, outputs_, changed.finish()));
}

}  // namespace pt2c
