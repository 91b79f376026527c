#include "lowering/inline_regions.h"

#include <algorithm>
#include <unordered_map>

namespace pt2c {
namespace {

/// Both take their settings, then the region, then its operands.
constexpr std::string_view kGradRegion = "higher_order::wrap_with_set_grad_enabled";
constexpr std::string_view kAutocastRegion = "higher_order::wrap_with_autocast";
constexpr size_t kAutocastEnabledPosition = 2;

class Inliner {
 public:
  explicit Inliner(Graph& graph) : graph_(graph) {}

  void run() {
    graph_.main().nodes = flattened(Graph::kMain, false);
    if (!replacements_.empty()) graph_.replace_uses([&](Arg& leaf) { leaf = resolve(leaf); });
  }

 private:
  Arg resolve(const Arg& arg) const {
    const auto found = replacements_.find(arg.value().index);
    return found == replacements_.end() ? arg : found->second;
  }

  std::vector<NodeId> flattened(BlockId block, bool autocast) {
    std::vector<NodeId> nodes;
    for (const NodeId id : std::exchange(graph_[block].nodes, {})) {
      Node& node = graph_[id];
      node.autocast = autocast;
      if (splice(node, nodes)) continue;
      for (const Arg& arg : node.args) {
        if (arg.block()) graph_[arg.block()].nodes = flattened(arg.block(), autocast);
      }
      nodes.push_back(id);
    }
    return nodes;
  }

  /// False for a node that is no region, or a malformed one, which lowering then refuses.
  bool splice(const Node& node, std::vector<NodeId>& nodes) {
    if (node.op->name != kGradRegion && node.op->name != kAutocastRegion) return false;
    const auto region = std::find_if(node.args.begin(), node.args.end(),
                                     [](const Arg& arg) { return arg.is(Arg::Kind::Block); });
    if (region == node.args.end()) return false;
    const Block& block = graph_[region->block()];
    const Args operands(region + 1, node.args.end());
    const auto needs_value = [](ValueId id) { return static_cast<bool>(id); };
    const auto unmatched = node.results.begin() + static_cast<ptrdiff_t>(std::min(
                                                      node.results.size(), block.outputs.size()));
    if (operands.size() != block.inputs.size() ||
        std::any_of(unmatched, node.results.end(), needs_value))
      return false;

    const bool sets_autocast =
        node.op->name == kAutocastRegion && node.args.size() > kAutocastEnabledPosition;
    for (size_t i = 0; i < operands.size(); ++i) replace(block.inputs[i], operands[i]);
    const std::vector<NodeId> inner =
        flattened(region->block(),
                  sets_autocast ? node.args[kAutocastEnabledPosition].boolean() : node.autocast);
    nodes.insert(nodes.end(), inner.begin(), inner.end());
    for (size_t i = 0; i < std::min(node.results.size(), block.outputs.size()); ++i) {
      replace(node.results[i], block.outputs[i]);
    }
    return true;
  }

  void replace(ValueId value, const Arg& with) {
    if (value) replacements_[value.index] = resolve(with);
  }

  Graph& graph_;
  std::unordered_map<uint32_t, Arg> replacements_;
};

}  // namespace

void inline_regions(Graph& graph) { Inliner(graph).run(); }

}  // namespace pt2c
