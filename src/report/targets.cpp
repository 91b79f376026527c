#include <algorithm>

#include "api/partition.h"
#include "api/targets.h"
#include "api/traced_check.h"
#include "diag/registry.h"
#include "lowering/inline_regions.h"
#include "report/sections.h"

namespace pt2c::reporting {
namespace {

/// A node that a diagnostic is about.
struct Case {
  size_t node = 0;
  /// Null where the diagnostic's own notes hold.
  const std::vector<std::string>* notes = nullptr;
};

template <typename CasesOf>
void write_diagnostics(PageWriter& json, const std::vector<Diagnostic>& diagnostics,
                       CasesOf cases_of) {
  json.objects("diagnostics", diagnostics, [&](const Diagnostic& diagnostic) {
    json.text("code", diagnostic.code).text("severity", name_of(diagnostic.severity));
    json.text("message", diagnostic.message).texts("notes", diagnostic.notes);
    json.text("help", diagnostic.help);
    json.objects("cases", cases_of(diagnostic), [&](const Case& each) {
      json.number("node", each.node);
      if (each.notes != nullptr && *each.notes != diagnostic.notes)
        json.texts("notes", *each.notes);
    });
  });
}

void write_check(PageWriter& json, const Model& model, const Outline& outline,
                 const CheckTarget& target, bool is_dialect, const CheckOptions& options) {
  const TracedCheck checked = traced_check(model, std::string(target.name), options);
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Case>> cases;
  for (const Finding& finding : checked.findings) {
    const std::optional<size_t> node = outline.position_of(finding.origin);
    std::vector<Case>& same_cause = cases[{finding.code.text, finding.message}];
    if (node && (same_cause.empty() || same_cause.back().node != *node))
      same_cause.push_back({*node, &finding.notes});
  }
  json.text("verdict", target.verdict).key("fits").boolean(checked.result.fits);
  // A malformed graph is not lowered, so the lack of a diagnostic says nothing of a node.
  json.key("judged").boolean(is_dialect || model.program().defects.empty());
  write_diagnostics(json, checked.result.diagnostics, [&](const Diagnostic& each) {
    return cases[{each.code, each.message}];
  });
}

/// The nodes that `partition` speaks of: those of the main graph, once regions such as `no_grad`
/// are inlined. Several may then have one name, and are in order.
using Positions = std::multimap<std::string_view, size_t>;

Positions partitioned_nodes(Graph graph, const Outline& outline) {
  inline_regions(graph);
  Positions positions;
  for (const NodeId id : graph.main().nodes) {
    if (const std::optional<size_t> position = outline.position_of(graph[id].origin))
      positions.emplace(graph[id].origin->name, *position);
  }
  return positions;
}

void write_npu(PageWriter& json, const PartitionResult& result, Positions unwritten) {
  json.key("npu").begin_object();
  json.text("place", result.place);
  json.number("nodes", result.totals.nodes).number("npuNodes", result.totals.npu_nodes);
  json.number("macs", result.totals.macs).number("npuMacs", result.totals.npu_macs);
  json.objects("partitions", result.partitions, [&](const PartitionResult::Partition& each) {
    json.number("inputBytes", each.input_bytes).number("outputBytes", each.output_bytes);
    json.number("macs", each.macs);
  });
  json.objects("places", result.nodes, [&](const PartitionResult::Node& node) {
    if (const auto [first, last] = unwritten.equal_range(node.name); first != last)
      json.number("node", unwritten.extract(first).mapped());
    json.number("partition", node.partition).text("reason", node.reason).text("help", node.help);
  });
  json.end_object();
}

void write_partition(PageWriter& json, const Model& model, const Outline& outline,
                     const PartitionResult& result) {
  const Positions positions = partitioned_nodes(model.program().graph, outline);
  write_diagnostics(json, result.diagnostics, [&](const Diagnostic& diagnostic) {
    std::vector<Case> cases;
    for (const std::string& name : diagnostic.nodes) {
      if (positions.count(name) == 1) cases.push_back({positions.find(name)->second});
    }
    return cases;
  });
  write_npu(json, result, positions);
}

}  // namespace

void write_target(PageWriter& json, const Model& model, const Outline& outline,
                  const std::string& target, const ReportOptions& options) {
  json.text("name", target);
  const std::vector<std::string> npus = partition_targets();
  const bool is_npu = std::find(npus.begin(), npus.end(),
                                with_device(target, options.partition.conversion)) != npus.end();
  if (is_npu) {
    const PartitionResult result = partition(model, target, options.partition);
    if (result.ok()) return write_partition(json, model, outline, result);
  }
  const CheckTarget& checked = target_named(target);
  write_check(json, model, outline, checked, !is_npu && !checked.is_converted, options.check);
}

}  // namespace pt2c::reporting
