#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "diag/diagnostics.h"
#include "ir/builder.h"
#include "lowering/target.h"
#include "lowering/weight_view.h"

namespace pt2c {

/// A finding that counts only if one of `values` is needed for the program's outputs.
struct Remark {
  Finding finding;
  std::vector<ValueId> values;
  /// Whether all of the archive's node was refused, and not just a part of its decomposition.
  bool is_whole_node = false;
};

struct Rule;

/// One rule that was tried for a node.
struct Attempt {
  const Origin* origin = nullptr;
  size_t depth = 0;
  std::string_view op;
  /// Such as `ONNX rule` or `decomposition`.
  std::string kind;
  /// Empty if the rule was taken.
  std::string refusal = {};
  /// Null for a fusion.
  const Rule* rule = nullptr;
};

/// Lowers each call as it is made: by the target's own rules, else by a decomposition whose calls
/// are lowered in turn. A primitive that nothing lowers becomes a poisoned value of its type, so
/// that one run finds every problem.
class Dispatcher final : public Builder {
 public:
  /// Appends to `attempts`, if given, each rule that it tries.
  Dispatcher(Graph& graph, const Target& target, std::vector<Attempt>* attempts = nullptr);
  static Dispatcher& current();

  Tensors call(const Operator& op, Args args) override;
  Tensors primitive(const Operator& op, Args args, Types results) override;
  const Args* made_by(std::string_view op, Tensor x) const override;
  bool skips_empty_calls() const override { return target_.skips_empty_calls; }
  std::string_view int4_packing() const override { return target_.choices.int4_packing; }
  void warn_of_check(Tensor value, std::string message, std::string help) override;
  bool reads_weights() const override { return target_.choices.folds_weights; }

  /// Says that `x` has `type`, and refuses if it cannot have. Only a value from `first_new` on is
  /// retyped, because what `type` says of its sizes may hold in this scope alone.
  Tensor adopt_type(Tensor x, const Type& type, ValueId first_new);
  /// Records the refusal, and stands in for the results that could not be computed.
  Tensors poison(const Refusal& refusal, const Args& args, const Types& results,
                 bool is_whole_node);
  void remark(Remark remark) { remarks_.push_back(std::move(remark)); }
  /// The call at the archive's node, for notes on what is refused below it.
  void describe_step(const Args* args) { step_args_ = args; }

  const Target& target() const { return target_; }
  /// The remarks that count, given which values are needed.
  std::vector<Finding> findings(const std::vector<bool>& is_needed, bool lost_side_effect) const;
  const WeightViews& weight_views() const { return weight_views_; }

  struct Call {
    const Operator* op;
    Args args;
    std::optional<Types> results = {};
    bool is_complex = false;
    const Origin* origin = nullptr;
    /// Which of its results `producer_of` was asked about.
    int64_t result = 0;
  };
  /// The call of a primitive, or of an operator that was kept whole, that gave `x`; or null.
  const Call* producer_of(Tensor x) const;
  /// A walk tells how often its own graph uses each value, so that fusions know what is shared.
  void add_uses(Tensor x, int64_t count);
  int64_t uses_of(Tensor x) const { return x.id().index < uses_.size() ? uses_[x.id().index] : 0; }

  Call& current_call();
  const Types& infer_results(Call& call);

  /// For `is_state` and `supersede`, by the index of a value.
  std::unordered_set<uint32_t> state;
  std::unordered_map<uint32_t, ValueId> superseded;

 private:
  // These are in rule_search.cpp.
  class Search;
  Tensors lower(Call& call);
  std::optional<Tensors> fall_back_to_default(const Call& call);
  Tensors keep(const Call& call);

  std::optional<Tensors> fold(const Call& call);
  std::optional<Tensors> fuse(const Call& call);
  bool stays_whole(Call& call);
  void remember(Call& call, const Tensors& results);

  const Target& target_;
  std::vector<Attempt>* attempts_;
  const Args* step_args_ = nullptr;
  std::vector<Call*> calls_;
  /// Within a target's rule, a refusal must reach that rule, so that the next one gets its turn.
  int target_rule_depth_;
  /// A decomposition is being run only for its types.
  bool is_dry_run_ = false;
  std::vector<Remark> remarks_;
  std::unordered_map<uint32_t, Call> made_by_;
  std::vector<int64_t> uses_;
  WeightViews weight_views_;
};

}  // namespace pt2c
