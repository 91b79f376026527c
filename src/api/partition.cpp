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
  for (const npu::Npu& each : npu::all_npus()) {
    if (each.name == name) return each;
  }
  throw Error(fmt::format("there is no NPU `{}`", name),
              "choose among " + join(partition_targets(), ", "));
}

std::vector<bool> excluded_nodes(const quant::Index& index, const std::vector<std::string>& names) {
  std::vector<bool> is_excluded(index.graph().node_count());
  if (names.empty()) return is_excluded;
  const std::set<std::string_view> wanted(names.begin(), names.end());
  std::set<std::string_view> missing = wanted;
  std::vector<std::string_view> known;
  for (const NodeId id : index.nodes()) {
    known.push_back(index[id].origin->name);
    is_excluded[id.index] = wanted.contains(known.back());
    missing.erase(known.back());
  }
  if (missing.empty()) return is_excluded;
  const std::string nearest = suggest_nearest(*missing.begin(), known);
  throw Error(fmt::format("the model has no node `{}` to exclude", *missing.begin()),
              nearest.empty() ? "`pt2c inspect MODEL --graph` shows them" : nearest);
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

/// One for each operator on the CPU. The causes that hold back the most work come first.
std::vector<Finding> refusal_findings(const quant::Index& index, const npu::Plan& plan) {
  struct Cause {
    std::string message;
    std::vector<NodeId> nodes;
    int64_t macs = 0;
  };
  std::vector<Cause> causes;
  std::map<std::pair<const Operator*, std::string_view>, size_t> positions;
  int64_t total = 0;
  for (const NodeId id : index.nodes()) {
    const int64_t macs = npu::multiply_accumulates(index, id);
    total = checked_add(total, macs);
    const npu::Refusal& refusal = plan.verdicts[id.index].refusal;
    if (!refusal || !is_operator(index, id)) continue;
    const Operator* op = index[id].op;
    const auto [entry, is_new] = positions.try_emplace({op, refusal.reason}, causes.size());
    if (is_new)
      causes.push_back({fmt::format("{} stays on the CPU: {}", op->name, refusal.reason), {}});
    causes[entry->second].nodes.push_back(id);
    causes[entry->second].macs += macs;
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
                      100 * static_cast<double>(cause.macs) / static_cast<double>(total)));
    }
    for (const NodeId id : cause.nodes) {
      findings.push_back({kStaysOnCpu, cause.message, index[id].origin, notes,
                          std::string(plan.verdicts[id.index].refusal.help)});
    }
  }
  return findings;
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

std::vector<std::string> partition_targets() {
  std::vector<std::string> names;
  for (const npu::Npu& each : npu::all_npus()) names.emplace_back(each.name);
  return names;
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
  const npu::Npu& npu = npu_named(target);
  const Program& program = model.program();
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
