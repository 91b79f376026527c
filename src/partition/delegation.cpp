#include "partition/delegation.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/checked.h"
#include "base/text.h"
#include "ops/core/check.h"
#include "ops/fused.h"
#include "ops/quantized/grouped.h"
#include "partition/cost.h"
#include "partition/merge.h"
#include "sym/dim_pool.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

/// A call has at most so many operands and results, and loading it takes time quadratic in its
/// nodes. Longer partitions are called in pieces.
constexpr size_t kMostValues = 4096;
/// While it loads a call, the runtime holds its weights twice: as they are stored, and packed. So a
/// piece has only a share of them, and starts at a large one.
constexpr uint64_t kPiecesOfWeights = 24;
constexpr uint64_t kLeastPieceBytes = uint64_t{8} << 20;
constexpr uint64_t kLargeWeightBytes = uint64_t{256} << 10;
/// Below this, a call of the delegate takes longer than the runtime's own transpose.
constexpr int64_t kSmallestTransposeBytes = 4096;

/// For `places`, at each of which `terms` products are added.
int64_t work_of(Shape places, const Shape& terms) {
  places.insert(places.end(), terms.begin(), terms.end());
  return largest_product(places);
}

int64_t multiply_accumulates(const Graph& graph, const Node& node) {
  if (node.op->name == kGroupedLinear) {
    return work_of(graph.type_of(node.results[0]).shape,
                   {graph.type_of(node.args[0].value()).shape.back()});
  }
  if (node.op->name != kFused &&
      !is_one_of(node.op->name, "aten::linear aten::matmul aten::convolution"))
    return 0;
  const FusedCall call = FusedCall::from(node.op->name, node.args);
  const auto shape = [&](const Arg& operand) {
    return graph.type_of(underlying_value(operand)).shape;
  };
  const Shape results = graph.type_of(node.results[0]).shape;
  if (call.op == "aten::linear" || call.op == "aten::matmul")
    return work_of(results, {shape(call.input()).back()});
  if (call.op != "aten::convolution") return 0;
  const calls::Convolution conv{call.args};
  const Shape weight = shape(conv.weight);
  return work_of(conv.is_transposed ? shape(conv.input) : results,
                 {weight.begin() + 1, weight.end()});
}

bool is_view(const Node& node) { return node.op->name == "aten::view"; }

class Delegator {
 public:
  Delegator(const Target& delegate, Graph& graph, const Origins& excluded,
            std::vector<Attempt>* attempts)
      : delegate_(delegate),
        graph_(graph),
        excluded_(excluded),
        attempts_(attempts),
        uses_(graph.use_counts()),
        reasons_(graph.node_count()) {}

  void cut(BlockId block) {
    const std::vector<NodeId> nodes = graph_[block].nodes;
    std::vector<bool> is_accepted;
    std::vector<bool> is_check;
    for (const NodeId id : nodes) {
      is_accepted.push_back(accepts(id));
      is_check.push_back(graph_[id].op->name == kCheck);
    }
    const Dependencies dependencies = dependencies_in(graph_, block);
    Assignment assignment = merge(dependencies, is_accepted);
    leave_out_edge_views(nodes, assignment);
    dissolve_idle_partitions(nodes, assignment);

    graph_[block].nodes.clear();
    std::vector<NodeId> piece;
    size_t values = 0;
    uint64_t bytes = 0;
    uint64_t most_bytes = 0;
    for (const NodeId id : nodes) most_bytes += weight_bytes(graph_[id]) / kPiecesOfWeights;
    most_bytes = std::max(most_bytes, kLeastPieceBytes);
    uint32_t current = kOnCpu;
    for (const uint32_t position : schedule(dependencies, assignment, is_check)) {
      const NodeId id = nodes[position];
      values += value_count(graph_[id]);
      const uint64_t own_bytes = weight_bytes(graph_[id]);
      const bool is_full = values > kMostValues || (own_bytes >= kLargeWeightBytes && bytes > 0 &&
                                                    bytes + own_bytes > most_bytes);
      if (std::exchange(current, assignment[position]) != current || is_full) {
        call_delegate(block, std::exchange(piece, {}));
        values = value_count(graph_[id]);
        bytes = 0;
      }
      bytes += own_bytes;
      current == kOnCpu ? keep(block, id) : piece.push_back(id);
    }
    call_delegate(block, piece);
  }

  Delegation result;

 private:
  static size_t value_count(const Node& node) {
    size_t count = node.results.size();
    for_each_value(node.args, [&](ValueId) { ++count; });
    return count;
  }

  uint64_t weight_bytes(const Node& node) const {
    uint64_t bytes = 0;
    for_each_value(node.args, [&](ValueId id) {
      if (const Constant* weight = graph_.constant_of(id)) bytes += weight->byte_size();
    });
    return bytes;
  }

  /// Sizes, Python's scalars and control flow are the program's own business.
  bool is_bookkeeping(const Node& node) const {
    return node.results.empty() || graph_.is_number(node.results[0]) ||
           std::ranges::any_of(node.args,
                               [](const Arg& arg) { return static_cast<bool>(arg.block()); }) ||
           (node.op->domain() == "pt2c" && graph_.type_of(node.results[0]).shape.empty());
  }

  /// What speaks against the node, whatever rules there are for it.
  std::string objection(const Node& node) const {
    // Each layer keeps a packed copy of its weight, as do the unrolled steps of a recurrent one.
    constexpr uint32_t kMostCopies = 32;
    constexpr uint64_t kMostCopiedBytes = uint64_t{64} << 20;
    if (excluded_.contains(node.origin)) return "it is excluded";
    if (value_count(node) > kMostValues) return "it has too many operands";
    std::string why = "none of its operands varies";
    for_each_value(node.args, [&](ValueId id) {
      if (graph_.constant_of(id) == nullptr) why.clear();
    });
    for_each_value(node.args, [&](ValueId id) {
      const Constant* weight = graph_.constant_of(id);
      const uint32_t uses = uses_[id.index];
      if (weight != nullptr && uses > kMostCopies &&
          weight->byte_size() > kMostCopiedBytes / uses && multiply_accumulates(graph_, node) > 0) {
        why = fmt::format("{} would copy its weight for each of {} uses", delegate_.title, uses);
      }
    });
    return why;
  }

  bool accepts(NodeId id) {
    const Node& node = graph_[id];
    if (is_bookkeeping(node)) return false;
    std::string& reason = reasons_[id.index] = objection(node);
    if (!reason.empty()) return false;
    std::vector<Attempt> tried;
    try {
      const Graph alone = lower_subgraph(graph_, {&id, 1}, node.results, delegate_, &tried).graph;
      for_each_value(alone.main().outputs, [&](ValueId output) {
        if (!alone[output].producer) reason = "a result needs no computing";
      });
    } catch (const Refusal& refusal) {
      reason = first_cause(node, tried, refusal);
    } catch (const SizeError& error) {
      reason = error.what();
    }
    if (attempts_ != nullptr) attempts_->insert(attempts_->end(), tried.begin(), tried.end());
    return reason.empty();
  }

  /// What decompositions went on to need says less than why the delegate's own rule refused.
  std::string first_cause(const Node& node, const std::vector<Attempt>& tried,
                          const Refusal& last) const {
    const auto own = std::ranges::find_if(tried, [&](const Attempt& attempt) {
      return attempt.depth == 0 && attempt.kind.starts_with(delegate_.title);
    });
    if (own != tried.end()) return own->refusal;
    if (last.code == kNoRuleFits && last.reason.starts_with("a number")) return last.reason;
    return fmt::format("{} has nothing for {}", delegate_.title, node.op->name);
  }

  /// Outside, a view shares its operand's memory. Inside, at a partition's edge, it is a copy.
  void leave_out_edge_views(const std::vector<NodeId>& nodes, Assignment& assignment) const {
    std::unordered_map<uint32_t, uint32_t> partition_of;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Node& node = graph_[nodes[i]];
      if (is_view(node)) {
        const auto source = partition_of.find(node.args[0].value().index);
        if (source == partition_of.end() || source->second != assignment[i]) assignment[i] = kOnCpu;
      }
      for (const ValueId result : node.results) partition_of[result.index] = assignment[i];
    }
    std::unordered_set<uint32_t> used_inside;
    for (size_t i = nodes.size(); i-- > 0;) {
      const Node& node = graph_[nodes[i]];
      if (is_view(node) && !used_inside.contains(node.results[0].index)) assignment[i] = kOnCpu;
      for_each_value(node.args, [&](ValueId id) {
        const auto source = partition_of.find(id.index);
        if (source != partition_of.end() && source->second == assignment[i])
          used_inside.insert(id.index);
      });
    }
  }

  bool only_copies(const Node& node) const {
    if (node.op->name == "aten::permute")
      return largest_bytes(graph_.type_of(node.results[0])) < kSmallestTransposeBytes;
    return is_one_of(
        node.op->name,
        "aten::view aten::slice.Tensor aten::select.int aten::split_with_sizes aten::cat");
  }

  void dissolve_idle_partitions(const std::vector<NodeId>& nodes, Assignment& assignment) {
    std::vector<bool> works(renumber(assignment));
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (assignment[i] != kOnCpu && !only_copies(graph_[nodes[i]])) works[assignment[i]] = true;
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (assignment[i] == kOnCpu || works[assignment[i]]) continue;
      assignment[i] = kOnCpu;
      reasons_[nodes[i].index] = "its partition would only copy";
    }
  }

  void place(NodeId id, std::optional<size_t> partition) {
    const Node& node = graph_[id];
    const std::string_view op = node.op->name == kFused ? node.args[0].text() : node.op->name;
    result.placements.push_back({node.origin, op, partition,
                                 is_view(node) ? "" : reasons_[id.index],
                                 multiply_accumulates(graph_, node)});
  }

  void keep(BlockId block, NodeId id) {
    graph_[block].nodes.push_back(id);
    place(id, std::nullopt);
    for (const Arg& arg : graph_[id].args) {
      if (arg.block()) cut(arg.block());
    }
  }

  /// Unconnected parts with other dynamic sizes are called apart, so that a call can be skipped
  /// where its tensors are empty.
  void call_delegate(BlockId block, const std::vector<NodeId>& nodes) {
    std::vector<size_t> leaders(nodes.size());
    const auto leader_of = [&](size_t i) {
      while (leaders[i] != i) i = leaders[i] = leaders[leaders[i]];
      return i;
    };
    std::unordered_map<uint32_t, size_t> makers;
    for (size_t i = 0; i < nodes.size(); ++i) {
      leaders[i] = i;
      for_each_value(graph_[nodes[i]].args, [&](ValueId id) {
        if (const auto maker = makers.find(id.index); maker != makers.end())
          leaders[leader_of(maker->second)] = i;
      });
      for (const ValueId id : graph_[nodes[i]].results) makers[id.index] = i;
    }
    std::vector<std::set<uint32_t>> symbols(nodes.size());
    for (const auto& [value, i] : makers) {
      for (const Dim size : graph_.type_of(ValueId(value)).shape) {
        for (const Atom* symbol : symbols_in(size)) symbols[leader_of(i)].insert(symbol->id);
      }
    }
    std::map<std::set<uint32_t>, std::vector<NodeId>> parts;
    for (size_t i = 0; i < nodes.size(); ++i) parts[symbols[leader_of(i)]].push_back(nodes[i]);
    for (const auto& [sizes, part] : parts) call_part(block, part);
  }

  void call_part(BlockId block, const std::vector<NodeId>& nodes) {
    std::unordered_map<uint32_t, uint32_t> uses_inside;
    for (const NodeId id : nodes)
      for_each_value(graph_[id].args, [&](ValueId value) { ++uses_inside[value.index]; });
    Node call{&graph_.context().operator_named(kDelegate)};
    for (const NodeId id : nodes) {
      std::ranges::copy_if(
          graph_[id].results, std::back_inserter(call.results),
          [&](ValueId value) { return uses_inside[value.index] < uses_[value.index]; });
    }
    const size_t index = result.subgraphs.size();
    try {
      result.subgraphs.push_back(lower_subgraph(graph_, nodes, call.results, delegate_));
    } catch (const Refusal& refusal) {
      // A rule may see more of its operands here than when it was tried alone.
      for (const NodeId id : nodes) {
        reasons_[id.index] = "in its partition, " + refusal.reason;
        keep(block, id);
      }
      return;
    }
    for (const NodeId id : nodes) place(id, index);
    call.args = {Dim(index), result.subgraphs.back().operands};
    call.origin = graph_[nodes[0]].origin;
    graph_.add_node(block, std::move(call));
  }

  const Target& delegate_;
  Graph& graph_;
  const Origins& excluded_;
  std::vector<Attempt>* attempts_;
  std::vector<uint32_t> uses_;
  /// By the index of a node: why it is not delegated.
  std::vector<std::string> reasons_;
};

}  // namespace

Delegation delegate_to(const Target& delegate, Graph& canonical, const Origins& excluded,
                       std::vector<Attempt>* attempts) {
  Delegator delegator(delegate, canonical, excluded, attempts);
  delegator.cut(Graph::kMain);
  return std::move(delegator.result);
}

int64_t largest_bytes(const Type& type) {
  return largest_product(type.shape) * info(type.dtype).bytes;
}

}  // namespace pt2c
