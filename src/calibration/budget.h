#pragma once

// `--max-size` and `--max-loss`: chooses each layer's type by its measured effect on the outputs.

#include <set>
#include "calibration/samples.h"

namespace pt2c {

struct Budget {
  std::optional<uint64_t> bytes;
  std::optional<double> loss;

  explicit operator bool() const { return bytes || loss; }
};

/// One type of one layer.
struct Candidate {
  uint64_t bytes;
  /// See `damage_of`.
  double damage;
};

/// For each layer its candidates, the smallest first.
using Candidates = std::vector<std::vector<Candidate>>;

/// Calls `attempt` with one candidate for each layer, until the loss that it returns is within the
/// budget. `other_bytes` are the rest of the file. Throws an Error if there is no such choice.
void fit_budget(const Budget& budget, const Candidates& layers, uint64_t other_bytes,
                const std::function<double(const std::vector<size_t>& chosen)>& attempt);

/// A bound on what the file takes for the graph and for the constants that are not `weights`.
uint64_t bytes_besides(const Graph& graph, const std::set<uint32_t>& weights);

/// Measures what a change to one layer does to the outputs, on a few samples.
class Probe {
 public:
  Probe(const Program& program, const Samples& samples);

  bool is_done() const { return exact_.is_done(); }
  const Node& next() const { return exact_.next(); }
  void advance() { exact_.advance(); }
  /// `advance` takes a copy of the calls from here to their end, a node at a time.
  double damage(const std::function<void(Execution&)>& advance) const;

 private:
  const Program& program_;
  Execution exact_;
  std::vector<Arrays> outputs_;
};

}  // namespace pt2c
