#pragma once

#include "lowering/aliasing.h"
#include "lowering/dispatcher.h"
#include "lowering/environment.h"
#include "lowering/override.h"
#include "lowering/vmap.h"

namespace pt2c {

/// Walks the archive's nodes in order, has the dispatcher lower each, and holds every result to the
/// type that the archive records for it.
class NodeLowering {
 public:
  NodeLowering(const Graph& source, Dispatcher& dispatcher, Override override = {});

  Environment& environment() { return environment_; }
  /// Says what a value that no node gives has become.
  void define(ValueId id, Tensor value);
  void lower_nodes(BlockId block);
  /// Lowers a subgraph as a function of `inputs`.
  Tensors lower_block(BlockId block, const Args& inputs);
  /// Whether a node that may write somewhere was refused. That stands even if its results are dead.
  bool refused_side_effect() const { return refused_side_effect_; }

 private:
  void lower_node(const Node& node);
  void lower_batched(const Node& node);
  bool define_without_computing(const Node& node);
  Tensors compute(const Node& node, const Operator& op, Args args);
  Tensors compute_by_rules(const Node& node, const Operator& op, Args args);
  Tensors compute_overridden(const Node& node, const Operator& op, const Args& args);
  uint32_t uses_of(ValueId id);
  void count_uses(ValueId id, Tensor value);
  bool has_used_result(const Node& node);
  bool shares_operands(const Node& node);
  void lower_mutation(const Node& node, const Mutation& mutation, const Args& args);
  void define_results(const Node& node, const Tensors& results, ValueId first_new);
  void link_aliases(const Node& node);
  bool has_doubtful_strides(ValueId id);
  void refuse_node(const Node& node, const Refusal& refusal, const Args& args);
  Tensors replay(const Node& view, ValueId result, Tensor base);

  const Graph& source_;
  Dispatcher& dispatcher_;
  Override override_;
  Environment environment_;
  Vmap vmap_;
  /// Both are found when first needed.
  std::vector<uint32_t> uses_;
  std::vector<uint32_t> reads_;
  std::vector<bool> doubtful_strides_;
  bool refused_side_effect_ = false;
};

}  // namespace pt2c
