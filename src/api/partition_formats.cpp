// The result of `partition` as JSON and as text.

#include <fmt/core.h>

#include <algorithm>

#include "api/diagnostic_json.h"
#include "api/partition.h"
#include "base/text.h"
#include "pt2c/partition.h"

namespace pt2c {
namespace {

void write_count(JsonWriter& json, std::string_view key, uint64_t count) {
  json.key(key).integer(static_cast<int64_t>(count));
}

void write_partition(JsonWriter& json, const PartitionResult::Partition& partition) {
  write_count(json.begin_object(), "id", partition.id);
  json.key("nodes").strings(partition.nodes);
  write_count(json, "input_bytes", partition.input_bytes);
  write_count(json, "output_bytes", partition.output_bytes);
  write_count(json, "macs", partition.macs);
  json.end_object();
}

void write_node(JsonWriter& json, const PartitionResult::Node& node) {
  json.begin_object().key("name").string(node.name).key("op").string(node.op).key("partition");
  node.partition ? json.integer(static_cast<int64_t>(*node.partition)) : json.null();
  json.key("is_qdq").boolean(node.is_qdq).key("no_op").boolean(node.no_op);
  json.key("requantizes").boolean(node.requantizes);
  json.key("reason").string(node.reason).key("help").string(node.help);
  write_count(json, "macs", node.macs);
  json.key("location");
  if (node.location) {
    write_location(json, *node.location);
  } else {
    json.null();
  }
  json.end_object();
}

std::string partitions_text(const PartitionResult& result) {
  std::vector<std::vector<std::string_view>> operators(result.partitions.size());
  for (const PartitionResult::Node& node : result.nodes) {
    if (node.partition && !node.is_qdq) operators.at(*node.partition).push_back(node.name);
  }
  std::string text;
  for (size_t i = 0; i < operators.size(); ++i) {
    const PartitionResult::Partition& partition = result.partitions[i];
    std::vector<std::string_view>& names = operators[i];
    const size_t count = names.size();
    if (count > 2) names = {names.front(), "...", names.back()};
    text += fmt::format("  partition {}: {} ({}); {} in, {} out\n", partition.id,
                        counted(count, "operator"), printable(join(names, ", ")),
                        format_bytes(partition.input_bytes), format_bytes(partition.output_bytes));
  }
  return text;
}

/// Names the nodes, which `--exclude` and `explain` take and a diagnostic's text leaves out.
std::vector<Diagnostic> with_node_names(std::vector<Diagnostic> diagnostics) {
  for (Diagnostic& each : diagnostics) {
    if (each.nodes.size() > 1 || !each.locations.empty()) {
      each.notes.push_back((each.nodes.size() > 1 ? "nodes " : "node ") + join(each.nodes, ", "));
    }
  }
  return diagnostics;
}

}  // namespace

std::string share_text(uint64_t part, uint64_t whole, std::string_view noun) {
  const double percent =
      100 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
  return fmt::format("{} of {} ({:.1f}%)", part, counted(whole, noun),
                     part < whole ? std::min(percent, 99.9) : percent);
}

std::string to_json(const PartitionResult& result) {
  JsonWriter json;
  json.begin_object().key("target").string(result.target);
  json.key("is_quantized").boolean(result.is_quantized).key("totals").begin_object();
  write_count(json, "nodes", result.totals.nodes);
  write_count(json, "npu_nodes", result.totals.npu_nodes);
  write_count(json, "macs", result.totals.macs);
  write_count(json, "npu_macs", result.totals.npu_macs);
  json.end_object().key("partitions").begin_array();
  for (const PartitionResult::Partition& each : result.partitions) write_partition(json, each);
  json.end_array().key("nodes").begin_array();
  for (const PartitionResult::Node& each : result.nodes) write_node(json, each);
  json.end_array().key("diagnostics").begin_array();
  for (const Diagnostic& each : result.diagnostics) write_diagnostic(json, each);
  return json.end_array().end_object().finish();
}

std::string to_text(const PartitionResult& result, bool colour) {
  const std::string diagnostics = to_text(with_node_names(result.diagnostics), colour);
  if (!result.ok()) return diagnostics;
  const PartitionResult::Totals& totals = result.totals;
  std::string text = fmt::format("{}: {} on {}, in {}\n", printable(result.target),
                                 share_text(totals.npu_nodes, totals.nodes, "operator"),
                                 result.place, counted(result.partitions.size(), "partition"));
  if (totals.macs > 0) {
    text += fmt::format("  {}\n", share_text(totals.npu_macs, totals.macs, "multiply-accumulate"));
  }
  return text + partitions_text(result) + (diagnostics.empty() ? "" : "\n" + diagnostics);
}

}  // namespace pt2c
