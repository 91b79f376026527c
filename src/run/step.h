#pragma once

// Runs one node of a canonical graph. A call that has no kernel is decomposed for the sizes at
// hand.

#include <map>
#include <mutex>
#include <unordered_map>

#include "ir/graph.h"
#include "kernels/array.h"

namespace pt2c {

/// What is alive in one call of a graph.
struct Frame {
  /// By the index of a value.
  std::unordered_map<uint32_t, Array> values;
  std::unordered_map<const Atom*, int64_t> symbols;
};

/// For each node of a block, the values of that block that nothing after it needs.
std::vector<std::vector<ValueId>> last_uses(const Graph& graph, const Block& block);

/// It reads a weight when a frame first needs it, and holds it for the others.
class Step {
 public:
  Step(const Graph& graph, const Node& node);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  /// Has the node take `value` for one of its constants.
  void substitute(ValueId constant, const Array& value);
  /// Adds the node's results to `frame`. Several threads may call this. Throws an Error where
  /// PyTorch would, and a Refusal if nothing computes the node.
  void run(Frame& frame) const;

 private:
  class Sequence;
  struct Expansion;

  Array value_of(ValueId id, const Frame& frame) const;
  Arrays run_kernel(const Frame& frame) const;
  Arrays run_expansion(const Frame& frame) const;
  Arrays run_loop(Frame& frame) const;

  const Graph& graph_;
  const Node& node_;
  std::vector<Sequence> blocks_;

  mutable std::mutex mutex_;
  mutable std::unordered_map<uint32_t, Array> constants_;
  /// By the sizes and the numbers that each was made for.
  mutable std::map<Ints, std::shared_ptr<const Expansion>> expansions_;
};

}  // namespace pt2c
