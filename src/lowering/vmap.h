#pragma once

#include <functional>
#include <unordered_map>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// Lowers what `torch.vmap` leaves in a graph: marks around calls that are recorded for one sample.
/// A batched value has a leading axis for each level up to its own, of size 1 where it does not
/// vary.
class Vmap {
 public:
  /// Lowers the node's operator for these arguments.
  using Compute = std::function<Tensors(const Args&)>;

  /// Whether `node` is such a mark, or reads a batched value.
  bool concerns(const Node& node) const;
  /// `args` are the node's, translated.
  Tensors lower(const Node& node, const Args& args, const Graph& source, const Compute& compute);

 private:
  int64_t levels_of(const Arg& source_value) const;
  void mark_results(const Node& node, int64_t levels);
  Tensors lower_mark(const Node& node, const Args& args);
  /// `args`, with `change(tensor, levels)` in place of each batched value.
  Args with_batched(const Node& node, Args args,
                    const std::function<Tensor(Tensor, int64_t)>& change) const;
  Tensors sample_by_sample(const Node& node, const Args& args, int64_t levels,
                           const Compute& compute) const;

  /// For each open level, whether random operators are allowed in it.
  std::vector<bool> allows_random_;
  std::unordered_map<uint32_t, int64_t> levels_;
};

}  // namespace pt2c
