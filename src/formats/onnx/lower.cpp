#include "formats/onnx/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/narrow_weights.h"
#include "formats/onnx/checks.h"
#include "formats/onnx/float16.h"
#include "formats/onnx/integer_kernels.h"
#include "formats/onnx/opset.h"
#include "formats/onnx/own_operators.h"
#include "formats/onnx/registry.h"
#include "formats/onnx/residual_norms.h"
#include "formats/onnx/rules/grouped.h"
#include "formats/onnx/shared_cache.h"
#include "formats/onnx/user_rules.h"
#include "passes/sibling_layers.h"

namespace pt2c::onnx {
namespace {

/// The first opset in which a tensor of this dtype can exist at all.
int first_opset_with(DType dtype) {
  if (element_type(dtype) == 0) return kLastOpset + 1;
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

std::vector<const RuleSet*> rules_for(const Program& source, const ConvertOptions& options) {
  if (!options.activations && !quantizes_activations(source.graph)) return {&builtin_rules()};
  if (options.signed_weights) return {&integer_fusion_rules(), &builtin_rules()};
  return {&integer_fusion_rules(), &unsigned_code_rules(), &builtin_rules()};
}

LoweredModel lower_at(const Program& source, const Pipeline& pipeline, int opset) {
  const ConvertOptions& options = pipeline.options();
  const bool has_kernels = opset >= kFirstAttentionOpset && !quantizes_activations(source.graph);
  Recipe recipe{.target = {.title = "ONNX",
                           .rules = rules_for(source, options),
                           .opset = opset,
                           .loses_nan = loses_nan,
                           .has_float8 = true,
                           .skips_empty_calls = true,
                           .has_custom_ops = true,
                           .carries_nan = true},
                .passes = has_kernels ? Recipe::Passes::Preferred : Recipe::Passes::Skipped};
  // Not in the braces, where GCC 12 would destroy the target twice if this throws.
  recipe.user_rules = user_rules(options);
  bool shares_cache = false;
  if (options.runtime) {
    recipe.late_passes = {{"siblings", merge_sibling_layers}, {"residuals", fuse_residual_norms}};
    recipe.target.rules.insert(recipe.target.rules.begin(), &own_product_rules());
    recipe.lower = [&](const Lowered& canonical, const Target& target, const Delegation&) {
      std::optional<Lowered> shared =
          with_shared_cache(source, canonical, target, options.genai, pipeline.attempts());
      shares_cache = shared.has_value();
      return shared ? std::move(*shared) : finish(canonical, target, {}, pipeline.attempts());
    };
  }
  const auto cast_node = [opset](ValueId id, DType dtype) {
    return Node{find_operator("Cast", opset), {id, dtype}, {"", "to"}};
  };
  recipe.complete = [&](Lowered& lowered) {
    place_checks(lowered.program.graph);
    if (options.genai && options.device == "gpu" && !has_errors(lowered.findings))
      compute_decoder_in_float16(lowered.program, cast_node);
    store_narrow(lowered.program.graph, [&](ValueId id) { return cast_node(id, DType::Float32); });
    check_boundary(lowered, opset);
  };
  Lowered lowered = pipeline.lower(source, std::move(recipe)).lowered;
  return {std::move(lowered), opset, shares_cache};
}

/// The lowest that has what the user or the model asks for.
int default_opset(const Program& source, const ConvertOptions& options) {
  bool wants_attention = false;
  const bool may_fuse = options.runtime.has_value();
  source.graph.for_each_node([&](const Node& node) {
    wants_attention =
        wants_attention || node.op->domain() == "onnx" ||
        (may_fuse && (contains(node.op->name, "attention") || contains(node.op->name, "softmax")));
  });
  if (wants_attention) return kFirstAttentionOpset;
  const bool has_blocks =
      options.activations || options.quantize.value_or(WeightType::Float16) != WeightType::Float16;
  return has_blocks ? kFirstBlockedOpset : kDefaultOpset;
}

std::set<const Origin*> refused_nodes(const Lowered& lowered) {
  std::set<const Origin*> refused;
  for (const Finding& finding : lowered.findings) {
    if (finding.code.is_error()) refused.insert(finding.origin);
  }
  return refused;
}

/// Finds the lowest opset that mends each refusal which some opset might. Returns the highest.
int find_needed_opsets(const Program& source, const Pipeline& pipeline, int opset,
                       std::vector<Finding>& findings) {
  std::vector<Finding*> open;
  for (Finding& finding : findings) {
    if (finding.code == kOpsetTooLow) open.push_back(&finding);
  }
  int needed = opset;
  for (int higher = opset + 1; higher <= kLastOpset && !open.empty(); ++higher) {
    const std::set<const Origin*> refused =
        refused_nodes(lower_at(source, pipeline.unobserved(), higher).lowered);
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

LoweredModel lower(const Program& source, const Pipeline& pipeline) {
  const ConvertOptions& options = pipeline.options();
  int opset = options.opset.value_or(default_opset(source, options));
  if (opset < kFirstOpset || opset > kLastOpset) {
    throw Error(fmt::format("opset {} is not among those that pt2c writes, {} to {}", opset,
                            kFirstOpset, kLastOpset));
  }
  while (true) {
    LoweredModel model = lower_at(source, pipeline, opset);
    const int needed = find_needed_opsets(source, pipeline, opset, model.lowered.findings);
    if (options.opset || needed == opset) return model;
    opset = needed;
  }
}

}  // namespace pt2c::onnx
