#include "pt2c/partition.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/partition.h"
#include "api/quantized_graph.h"
#include "base/checked.h"
#include "base/nearest.h"
#include "partition/codes.h"
#include "partition/cost.h"
#include "partition/partitioner.h"
#include "quant/lints.h"

namespace pt2c {
namespace {

const npu::Npu& npu_named(std::string_view name) {
  for (const npu::Npu& each : all_npus()) {
    if (each.name == name) return each;
  }
  throw Error(fmt::format("there is no NPU or delegate `{}`", name),
              "choose among " + join(partition_targets(), ", "));
}

std::vector<bool> excluded_nodes(const quant::Index& index, const std::vector<std::string>& names) {
  const Origins excluded = origins_named(index.graph(), names);
  std::vector<bool> is_excluded(index.graph().node_count());
  for (const NodeId id : index.nodes()) is_excluded[id.index] = excluded.contains(index[id].origin);
  return is_excluded;
}

Finding not_quantized(const npu::Npu& npu) {
  return {kNotQuantized,
          "the model is not quantised, so none of it can run on the NPU",
          nullptr,
          {},
          std::string(npu.how_to_quantize)};
}

/// The nodes that a user would call the model's operators.
bool is_operator(const quant::Index& index, NodeId id) {
  return index.is_live(id) && !quant::is_qdq(index.family(id));
}

std::vector<Finding> refusal_findings(const quant::Index& index, const npu::Plan& plan) {
  std::vector<Holdback> holdbacks;
  int64_t total = 0;
  for (const NodeId id : index.nodes()) {
    const int64_t macs = npu::multiply_accumulates(index, id);
    total = checked_add(total, macs);
    const npu::Refusal& refusal = plan.verdicts[id.index].refusal;
    if (!refusal || !is_operator(index, id)) continue;
    holdbacks.push_back({index[id].origin,
                         fmt::format("{} stays on the CPU: {}", index[id].op->name, refusal.reason),
                         refusal.help, macs});
  }
  return holdback_findings(holdbacks, total);
}

PartitionResult::Node describe(const quant::Index& index, const npu::Plan& plan, NodeId id) {
  const Origin& origin = *index[id].origin;
  const npu::Refusal& refusal = plan.verdicts[id.index].refusal;
  PartitionResult::Node node;
  node.name = origin.name;
  node.op = origin.op;
  if (!refusal) node.partition = plan.assignment[id.index];
  node.is_qdq = quant::is_qdq(index.family(id));
  node.no_op = !plan.no_ops[id.index].empty();
  node.requantizes = plan.requantizes[id.index];
  node.reason = refusal ? refusal.reason : plan.no_ops[id.index];
  node.help = refusal.help;
  node.macs = npu::multiply_accumulates(index, id);
  node.location = origin.location();
  return node;
}

void describe_all(const quant::Index& index, const npu::Plan& plan, PartitionResult& result) {
  for (const npu::Traffic& traffic :
       npu::traffic_of(index, plan.assignment, plan.partition_count)) {
    PartitionResult::Partition& partition = result.partitions.emplace_back();
    partition.id = result.partitions.size() - 1;
    partition.input_bytes = traffic.input_bytes;
    partition.output_bytes = traffic.output_bytes;
  }
  result.nodes.reserve(index.nodes().size());
  for (const NodeId id : index.nodes()) {
    const PartitionResult::Node& node = result.nodes.emplace_back(describe(index, plan, id));
    const uint64_t count = is_operator(index, id) ? 1 : 0;
    result.totals.nodes += count;
    result.totals.macs += node.macs;
    if (!node.partition) continue;
    result.totals.npu_nodes += count;
    result.totals.npu_macs += node.macs;
    result.partitions[*node.partition].nodes.push_back(node.name);
    result.partitions[*node.partition].macs += node.macs;
  }
}

}  // namespace

Origins origins_named(const Graph& graph, const std::vector<std::string>& names) {
  if (names.empty()) return {};
  const std::set<std::string_view> wanted(names.begin(), names.end());
  std::set<std::string_view> missing = wanted;
  std::vector<std::string_view> known;
  Origins found;
  graph.for_each_node([&](const Node& node) {
    known.push_back(node.origin->name);
    if (wanted.contains(known.back())) found.insert(node.origin);
    missing.erase(known.back());
  });
  if (missing.empty()) return found;
  const std::string nearest = suggest_nearest(*missing.begin(), known);
  throw Error(fmt::format("the model has no node `{}` to exclude", *missing.begin()),
              nearest.empty() ? "`pt2c inspect MODEL --graph` shows them" : nearest);
}

std::vector<Finding> holdback_findings(const std::vector<Holdback>& holdbacks, int64_t total_macs) {
  struct Cause {
    std::vector<const Holdback*> nodes;
    int64_t macs = 0;
  };
  std::vector<Cause> causes;
  std::map<std::string_view, size_t> positions;
  for (const Holdback& each : holdbacks) {
    const auto [entry, is_new] = positions.try_emplace(each.message, causes.size());
    if (is_new) causes.emplace_back();
    causes[entry->second].nodes.push_back(&each);
    causes[entry->second].macs += each.macs;
  }
  std::stable_sort(causes.begin(), causes.end(), [](const Cause& a, const Cause& b) {
    return std::pair(a.macs, a.nodes.size()) > std::pair(b.macs, b.nodes.size());
  });
  std::vector<Finding> findings;
  for (const Cause& cause : causes) {
    std::vector<std::string> notes;
    if (cause.macs > 0) {
      notes.push_back(
          fmt::format("{}, {:.1f}% of the model's", counted(cause.macs, "multiply-accumulate"),
                      100 * static_cast<double>(cause.macs) / static_cast<double>(total_macs)));
    }
    for (const Holdback* node : cause.nodes)
      findings.push_back(
          {kStaysOnCpu, node->message, node->origin, notes, std::string(node->help)});
  }
  return findings;
}

std::vector<std::string> partition_targets() {
  std::vector<std::string> names;
  for (const Format& each : all_formats()) {
    for (const Device& delegate : each.devices) names.emplace_back(delegate.name);
  }
  for (const npu::Npu& each : all_npus()) names.emplace_back(each.name);
  return names;
}

std::string with_device(const std::string& target, const ConvertOptions& options) {
  const auto format = std::ranges::find(all_formats(), target, &Format::name);
  const Device* device = format != all_formats().end() ? chosen_device(*format, options) : nullptr;
  return device != nullptr ? std::string(device->name) : target;
}

std::vector<Finding> npu_findings(const Program& program, const npu::Npu& npu) {
  if (!program.defects.empty()) return {};
  if (!quant::is_quantized(program.graph)) return {not_quantized(npu)};
  const std::optional<Program> flat = flattened(program);
  const quant::Index index(flat ? *flat : program);
  const npu::Plan plan = plan_for(index, npu, excluded_nodes(index, {}));
  std::vector<Finding> findings = refusal_findings(index, plan);
  if (plan.partition_count == 0)
    findings.push_back({kNothingOnNpu, "no node would run on the NPU"});
  return findings;
}

PartitionResult partition(const Model& model, const std::string& target,
                          const PartitionOptions& options) {
  const Program& program = model.program();
  for (const Format& each : all_formats()) {
    for (const Device& delegate : each.devices) {
      if (delegate.name == with_device(target, options.conversion))
        return device_partition(program, each, delegate, options);
    }
  }
  const npu::Npu& npu = npu_named(target);
  PartitionResult result;
  result.target = target;
  result.is_quantized = quant::is_quantized(program.graph);
  Diagnostics diagnostics(target);
  diagnostics.add(program.defects);
  if (program.defects.empty()) {
    const std::optional<Program> flat = flattened(program);
    const quant::Index index(flat ? *flat : program);
    npu::Plan plan = plan_for(index, npu, excluded_nodes(index, options.exclude));
    if (result.is_quantized) {
      diagnostics.add(refusal_findings(index, plan));
      diagnostics.add(quant::lints(index));
    } else {
      diagnostics.add(not_quantized(npu));
      for (npu::Verdict& verdict : plan.verdicts)
        verdict.refusal = {"the model is not quantised", ""};
    }
    describe_all(index, plan, result);
  }
  result.diagnostics = diagnostics.all();
  return result;
}

}  // namespace pt2c
