// Tells where a delegate's partitions are in terms of the archive's nodes.

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "api/partition.h"
#include "api/quantized_graph.h"
#include "partition/codes.h"
#include "quant/family.h"

namespace pt2c {
namespace {

/// What became of one node of the archive, which lowering may have split into several.
struct Fate {
  std::optional<size_t> partition;
  /// The part outside that has the most work.
  const Placement* outside = nullptr;
  int64_t macs = 0;
  int64_t delegated_macs = 0;
};

using Fates = std::unordered_map<const Origin*, Fate>;

Fates fates_of(const std::vector<Placement>& placements) {
  Fates fates;
  for (const Placement& part : placements) {
    if (!part.partition && part.reason.empty()) continue;
    Fate& fate = fates[part.origin];
    fate.macs += part.macs;
    if (part.partition) {
      fate.partition = part.partition;
      fate.delegated_macs += part.macs;
    } else if (fate.outside == nullptr ||
               std::pair(!fate.outside->is_stranded, fate.outside->macs) <
                   std::pair(!part.is_stranded, part.macs)) {
      fate.outside = &part;
    }
  }
  return fates;
}

/// A node that was fused or folded away, or is a view, goes where its neighbours go.
void place_the_rest(const Graph& graph, Fates& fates) {
  std::vector<const Node*> nodes;
  graph.for_each_node([&](const Node& node) { nodes.push_back(&node); });
  const auto for_each_source = [&](const Node& node, auto visit) {
    for_each_value(node.args, [&](ValueId id) {
      if (const Node* source = graph.producer_of(id)) visit(fates[source->origin]);
    });
  };
  const auto follow = [](Fate& fate, const Fate& neighbour) {
    if (!fate.partition && fate.outside == nullptr) fate.partition = neighbour.partition;
  };
  for (const Node* node : nodes)
    for_each_source(*node, [&](Fate& source) { follow(fates[node->origin], source); });
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node)
    for_each_source(**node, [&](Fate& source) { follow(source, fates[(*node)->origin]); });
}

/// The causes that hold back the most work come first.
std::vector<Finding> outside_findings(const Graph& graph, const Fates& fates,
                                      std::string_view title) {
  std::vector<Holdback> holdbacks;
  int64_t total = 0;
  graph.for_each_node([&](const Node& node) {
    const auto found = fates.find(node.origin);
    if (found == fates.end()) return;
    const Fate& fate = found->second;
    total += fate.macs;
    if (fate.outside == nullptr) return;
    holdbacks.push_back(
        {node.origin,
         fmt::format("{}{} stays outside {}: {}", fate.partition ? "a part of " : "", node.op->name,
                     title, fate.outside->reason),
         fate.outside->help, fate.macs - fate.delegated_macs});
  });
  return holdback_findings(holdbacks, total);
}

uint64_t bytes_of(const Graph& graph, const Args& values) {
  uint64_t bytes = 0;
  for_each_value(values, [&](ValueId id) { bytes += largest_bytes(graph.type_of(id)); });
  return bytes;
}

void describe(const Graph& graph, const Delegation& delegation, Fates fates,
              PartitionResult& result) {
  for (const Subgraph& each : delegation.subgraphs) {
    const Block& block = each.graph.main();
    result.partitions.push_back({.id = result.partitions.size(),
                                 .nodes = {},
                                 .input_bytes = bytes_of(each.graph, {block.inputs}),
                                 .output_bytes = bytes_of(each.graph, block.outputs)});
  }
  for (const Placement& part : delegation.placements) {
    result.totals.macs += part.macs;
    if (!part.partition) continue;
    result.totals.npu_macs += part.macs;
    result.partitions[*part.partition].macs += part.macs;
  }
  place_the_rest(graph, fates);
  graph.for_each_node([&](const Node& node) {
    const Fate& fate = fates[node.origin];
    PartitionResult::Node& described = result.nodes.emplace_back();
    described.name = node.origin->name;
    described.op = node.origin->op;
    described.location = node.origin->location();
    described.is_qdq = quant::is_qdq(quant::family_of(*node.op));
    described.macs = fate.macs;
    if (fate.delegated_macs == fate.macs) described.partition = fate.partition;
    if (fate.outside != nullptr)
      std::tie(described.reason, described.help) =
          std::tie(fate.outside->reason, fate.outside->help);
    if (!described.partition && fate.outside == nullptr) {
      described.reason = "it needs no kernel";
      return;
    }
    result.totals.nodes += described.is_qdq ? 0 : 1;
    if (!described.partition) return;
    result.totals.npu_nodes += described.is_qdq ? 0 : 1;
    result.partitions[*described.partition].nodes.push_back(described.name);
  });
}

}  // namespace

std::vector<Finding> device_findings(const Program& program, const Format& format,
                                     const Device& device, const ConvertOptions& options,
                                     std::vector<Attempt>* attempts) {
  Compiled compiled = compile(format, {{"", &program}}, options_for(device, options),
                              {.attempts = attempts, .device = &device});
  // With `--device`, a conversion itself names those nodes.
  if (has_errors(compiled.findings) || !device.kind.empty()) return compiled.findings;
  std::ranges::move(outside_findings(program.graph, fates_of(compiled.placements), device.title),
                    std::back_inserter(compiled.findings));
  return compiled.findings;
}

PartitionResult device_partition(const Program& program, const Format& format, const Device& device,
                                 const PartitionOptions& options) {
  PartitionResult result;
  result.target = device.name;
  result.place = device.title;
  result.is_quantized = quant::is_quantized(program.graph);
  const std::optional<Program> flat = flattened(program);
  const Graph& graph = flat ? flat->graph : program.graph;
  const Pipeline pipeline(format, {}, options_for(device, options.conversion),
                          {.excluded = origins_named(graph, options.exclude), .device = &device});
  const auto [lowered, delegation] = format.lower(program, pipeline);
  Diagnostics diagnostics(result.target);
  if (has_errors(lowered.findings)) {
    diagnostics.add(lowered.findings);
  } else {
    const Fates fates = fates_of(delegation.placements);
    diagnostics.add(outside_findings(graph, fates, result.place));
    diagnostics.add(quantization_lints(program));
    describe(graph, delegation, fates, result);
  }
  result.diagnostics = diagnostics.all();
  return result;
}

}  // namespace pt2c
