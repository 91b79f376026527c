#include "verify/mistakes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "verify/aten.h"
#include "verify/codes.h"
#include "verify/guards.h"

namespace pt2c {
namespace {

constexpr const char* kCallEval = "call .eval() on the model before exporting it";

bool drops_out(const Node& node) {
  // Attention has no flag: its module passes a probability only in training.
  if (node.arg("dropout_p").real() > 0) return true;
  const Arg& train = node.arg("train");
  const bool trains =
      train.boolean() || (train.is_none() && node.op->name == "aten::native_dropout");
  return trains && (node.arg("p").real() > 0 || node.arg("dropout").real() > 0);
}

/// Without running statistics, batch norm uses those of the batch in either mode.
bool updates_statistics(const Node& node) {
  return contains(node.op->name, "batch_norm") && node.arg("training").boolean() &&
         !node.arg("running_mean").is_none();
}

/// The recorded types already say all that `_assert_tensor_metadata` does.
bool checks_values(const Operator& op) {
  return is_assertion(op) && op.name != "aten::_assert_tensor_metadata";
}

Finding dropped_assertion(const Node& node) {
  // Export ends the text with the name of a node, which would tell equal assertions apart.
  const std::string_view text = before(node.arg("assert_msg").text(), " on node '");
  return {kDroppedAssertion,
          fmt::format("the converted model will not check the assertion {}",
                      text.empty() ? std::string(node.op->name) : fmt::format("\"{}\"", text)),
          node.origin,
          {},
          "check the inputs before calling the model, or leave out --no-checks"};
}

std::optional<Finding> dropped_guards(const Program& program) {
  constexpr size_t kMostShown = 4;
  const std::vector<UnprovedGuard> guards = unproved_guards(program);
  if (guards.empty()) return std::nullopt;
  Finding finding{
      kDroppedGuard,
      "the graph holds only for some sizes, and the converted model will not check them",
      nullptr,
      {},
      "keep to those sizes, or leave out --no-checks"};
  for (size_t i = 0; i < std::min(guards.size(), kMostShown); ++i)
    finding.notes.push_back("export assumed " + guards[i].condition);
  if (guards.size() > kMostShown)
    finding.notes.push_back(
        fmt::format("`inspect --graph` lists all {} guards", program.guards.size()));
  return finding;
}

}  // namespace

std::vector<Finding> training_mode_findings(const Graph& graph) {
  std::vector<Finding> findings;
  graph.for_each_node([&](const Node& node) {
    if (node.op->domain() != "aten") return;
    if (drops_out(node)) {
      findings.push_back({kTrainingDropout,
                          fmt::format("{} drops values at random, as in training", node.op->name),
                          node.origin,
                          {},
                          kCallEval});
    }
    if (updates_statistics(node)) {
      findings.push_back(
          {kTrainingBatchNorm,
           fmt::format("{} uses the statistics of each batch, as in training", node.op->name),
           node.origin,
           {},
           kCallEval});
    }
  });
  return findings;
}

std::vector<Finding> conversion_mistakes(const Program& program, bool has_checks) {
  std::vector<Finding> findings = training_mode_findings(program.graph);
  if (has_checks) return findings;
  program.graph.for_each_node([&](const Node& node) {
    if (checks_values(*node.op)) findings.push_back(dropped_assertion(node));
  });
  if (std::optional<Finding> guards = dropped_guards(program))
    findings.push_back(std::move(*guards));
  return findings;
}

}  // namespace pt2c
