#include "partition/partitioner.h"

#include <algorithm>

#include "quant/no_op.h"
#include "quant/queries.h"

namespace pt2c::npu {
namespace {

using quant::Family;

class Partitioner {
 public:
  explicit Partitioner(const quant::Index& index)
      : index_(index), is_accepted_(index.graph().node_count()) {
    plan_.verdicts.resize(is_accepted_.size());
    plan_.no_ops.resize(is_accepted_.size());
    plan_.requantizes.resize(is_accepted_.size());
  }

  Plan run(const Npu& npu, const std::vector<bool>& is_excluded) {
    for (const NodeId id : index_.nodes()) {
      if (!index_.is_live(id)) refusal(id) = {"no output depends on it, so lowering drops it", ""};
      if (is_excluded[id.index]) refusal(id) = {"it is excluded", ""};
      if (is_qdq(id)) continue;
      plan_.no_ops[id.index] = quant::prove_no_op(index_, id).value_or("");
      plan_.requantizes[id.index] = quant::requantizes(index_, id);
    }
    npu.judge(index_, plan_.verdicts);
    accept();
    merge_accepted();
    // The other partitions stay as they are: each loses the same depth, or none.
    dissolve_idle_partitions();
    accept();
    for (const NodeId id : index_.nodes()) {
      if (is_accepted_[id.index]) continue;
      plan_.assignment[id.index] = kOnCpu;
      if (!refusal(id)) refusal(id) = {"it belongs to no operator on the NPU", ""};
    }
    plan_.partition_count = renumber(plan_.assignment);
    return std::move(plan_);
  }

 private:
  Refusal& refusal(NodeId id) { return plan_.verdicts[id.index].refusal; }
  bool is_qdq(NodeId id) const { return quant::is_qdq(index_.family(id)); }
  bool is_accepted(NodeId id) const { return id && is_accepted_[id.index]; }
  NodeId before(NodeId id) const { return index_.producer(index_.input(id)); }

  /// Whether a quantize gives back the codes that came from the NPU. Lowering drops such a pair.
  bool repeats_accepted_codes(NodeId quantize) {
    const NodeId dequantize = before(quantize);
    const quant::Quantization* from = index_.quantization(dequantize);
    const quant::Quantization* to = index_.quantization(quantize);
    return index_.family(dequantize) == Family::Dequantize && from != nullptr && to != nullptr &&
           from->passes_through(*to) && !refusal(dequantize) && is_accepted(before(dequantize));
  }

  /// A quantize goes with the operator before it, and a dequantize with any after it.
  void accept() {
    for (const NodeId id : index_.nodes()) {
      bool is_wanted = !is_qdq(id);
      if (index_.family(id) == Family::Quantize) {
        is_wanted = is_qdq(before(id)) ? repeats_accepted_codes(id) : is_accepted(before(id));
      }
      is_accepted_[id.index] = is_wanted && !refusal(id);
    }
    for (const NodeId id : index_.nodes()) {
      if (index_.family(id) != Family::Dequantize || refusal(id)) continue;
      const std::span<const NodeId> users = index_.users(index_.result(id));
      is_accepted_[id.index] =
          std::any_of(users.begin(), users.end(), [&](NodeId user) { return is_accepted(user); });
    }
  }

  void merge_accepted() {
    const std::vector<NodeId>& nodes = index_.nodes();
    std::vector<bool> in_order;
    for (const NodeId id : nodes) in_order.push_back(is_accepted(id));
    const Assignment merged = merge(dependencies_in(index_.graph(), Graph::kMain), in_order);
    plan_.assignment.assign(is_accepted_.size(), kOnCpu);
    for (size_t i = 0; i < nodes.size(); ++i) plan_.assignment[nodes[i].index] = merged[i];
  }

  bool is_idle(NodeId id) const {
    const bool changes_nothing =
        !plan_.no_ops[id.index].empty() || plan_.verdicts[id.index].is_idle;
    return changes_nothing && !plan_.requantizes[id.index];
  }

  void dissolve_idle_partitions() {
    struct Tally {
      size_t operators = 0;
      size_t working = 0;
    };
    std::vector<Tally> tallies(renumber(plan_.assignment));
    for (const NodeId id : index_.nodes()) {
      if (!is_accepted(id) || is_qdq(id)) continue;
      Tally& tally = tallies[plan_.assignment[id.index]];
      ++tally.operators;
      tally.working += is_idle(id) ? 0 : 1;
    }
    for (const NodeId id : index_.nodes()) {
      if (!is_accepted(id)) continue;
      const Tally& tally = tallies[plan_.assignment[id.index]];
      if (tally.working > 0) {
        if (tally.operators == 1) refusal(id) = plan_.verdicts[id.index].refusal_if_alone;
      } else if (is_qdq(id)) {
        refusal(id) = {"its partition would do no work", ""};
      } else {
        const std::string& why = plan_.no_ops[id.index];
        refusal(id) = {"its partition would hold only no-ops" + (why.empty() ? "" : ", and " + why),
                       "it will join an operator beside it once that runs on the NPU"};
      }
    }
  }

  const quant::Index& index_;
  std::vector<bool> is_accepted_;
  Plan plan_;
};

}  // namespace

Plan plan_for(const quant::Index& index, const Npu& npu, const std::vector<bool>& is_excluded) {
  return Partitioner(index).run(npu, is_excluded);
}

}  // namespace pt2c::npu
