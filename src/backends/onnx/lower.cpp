#include "backends/onnx/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "backends/backend.h"
#include "backends/onnx/checks.h"
#include "backends/onnx/integer_kernels.h"
#include "backends/onnx/opset.h"
#include "backends/onnx/registry.h"
#include "backends/onnx/user_rules.h"
#include "passes/fusions/fusions.h"

namespace pt2c::onnx {
namespace {

/// The first opset in which a tensor of this dtype can exist at all.
int first_opset_with(DType dtype) {
  if (info(dtype).onnx_number == 0) return kLastOpset + 1;
  return is_float8(dtype) ? 19 : kFirstOpset;
}

void check_boundary(Lowered& lowered, int opset) {
  const Graph& graph = lowered.program.graph;
  const auto check = [&](ValueId id) {
    const DType dtype = graph.dtype_of(id);
    if (first_opset_with(dtype) <= opset) return;
    lowered.findings.push_back(
        {kOpsetTooLow, fmt::format("opset {} has no dtype {}", opset, to_string(dtype))});
  };
  std::for_each(graph.main().inputs.begin(), graph.main().inputs.end(), check);
  for_each_value(graph.main().outputs, check);
  const auto is_value = [](const Arg& output) { return output.is(Arg::Kind::Value); };
  if (lowered.findings.empty() &&
      std::none_of(graph.main().outputs.begin(), graph.main().outputs.end(), is_value)) {
    lowered.findings.push_back(
        {kNoRuleFits, "the model returns no tensor, and an ONNX model must have an output"});
  }
}

std::vector<const RuleSet*> rules_for(const Program& source, const Settings& settings) {
  if (!quantizes_activations(source.graph)) return {&builtin_rules()};
  if (settings[kSignedWeights]) return {&integer_fusion_rules(), &builtin_rules()};
  return {&integer_fusion_rules(), &unsigned_code_rules(), &builtin_rules()};
}

Lowered lower_at(const Program& source, const Settings& settings, int opset,
                 std::vector<Attempt>* attempts) {
  Target target{"ONNX", rules_for(source, settings), opset,
                settings[kWeights] != WeightStorage::Link};
  target.fusions = &batch_norm_folding();
  target.loses_nan = loses_nan;
  if (attempts != nullptr) attempts->clear();
  Lowered lowered =
      legalise(source, with_settings(target, settings), attempts, user_rules(settings));
  place_checks(lowered.program.graph);
  check_boundary(lowered, opset);
  return lowered;
}

std::set<const Origin*> refused_nodes(const Lowered& lowered) {
  std::set<const Origin*> refused;
  for (const Finding& finding : lowered.findings) {
    if (finding.code.is_error()) refused.insert(finding.origin);
  }
  return refused;
}

/// Finds the lowest opset that mends each refusal which some opset might. Returns the highest.
int find_needed_opsets(const Program& source, const Settings& settings, int opset,
                       std::vector<Finding>& findings) {
  std::vector<Finding*> open;
  for (Finding& finding : findings) {
    if (finding.code == kOpsetTooLow) open.push_back(&finding);
  }
  int needed = opset;
  for (int higher = opset + 1; higher <= kLastOpset && !open.empty(); ++higher) {
    const std::set<const Origin*> refused =
        refused_nodes(lower_at(source, settings, higher, nullptr));
    std::erase_if(open, [&](Finding* finding) {
      if (refused.contains(finding->origin)) return false;
      finding->message += fmt::format("; it needs opset {}", higher);
      finding->help = fmt::format("use --opset {} or higher", higher);
      needed = higher;
      return true;
    });
  }
  for (Finding* finding : open) finding->code = kNoRuleFits;
  return needed;
}

}  // namespace

LoweredModel lower(const Program& source, const Settings& settings,
                   std::vector<Attempt>* attempts) {
  int opset = settings.find(kOpset).value_or(kDefaultOpset);
  if (opset < kFirstOpset || opset > kLastOpset) {
    throw Error(fmt::format("opset {} is not among those that pt2c writes, {} to {}", opset,
                            kFirstOpset, kLastOpset));
  }
  while (true) {
    Lowered lowered = lower_at(source, settings, opset, attempts);
    const int needed = find_needed_opsets(source, settings, opset, lowered.findings);
    if (settings.find(kOpset) || needed == opset) return {std::move(lowered), opset};
    opset = needed;
  }
}

}  // namespace pt2c::onnx
