#include "passes/middle_end.h"

#include <algorithm>

#include "base/text.h"
#include "ops/nn/rotary.h"
#include "ops/quantized/affine.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

bool has_rule(const Target& target, const Operator& op) {
  return std::ranges::any_of(
      target.rules, [&](const RuleSet* rules) { return !rules->rules_for(op.name).empty(); });
}

bool is_looked_for(const Operator& op) {
  return op.name == kChooseQuantizer || op.name == kRotary ||
         is_one_of(op.name,
                   "aten::linear aten::gelu aten::relu aten::hardtanh aten::clamp aten::rms_norm "
                   "aten::_softmax");
}

/// Fusions know only what this is made of.
bool is_spelled_out(const Operator& op) { return op.name == "aten::addmm"; }

}  // namespace

Lowered canonicalise(const Program& source, const Target& target, const MiddleEnd& plan,
                     std::vector<Attempt>* attempts) {
  Target canonical = target;
  canonical.rules.clear();
  canonical.keeps_primitives = true;
  canonical.keeps_whole = [&](const Operator& op) {
    return is_looked_for(op) || (plan.keeps_attention && op.name == kAttention) ||
           (has_rule(target, op) && !is_spelled_out(op)) ||
           (plan.delegate != nullptr && has_rule(*plan.delegate, op));
  };
  canonical.fusions = plan.fusions;
  Lowered lowered = legalise(source, canonical, attempts, plan.override);
  canonical.fusions = nullptr;
  canonical.loses_nan = nullptr;
  for (const Pass& pass : plan.passes) {
    if (has_errors(lowered.findings)) break;
    Lowered next = pass(lowered.program, canonical);
    lowered.program = std::move(next.program);
    lowered.findings.insert(lowered.findings.end(), next.findings.begin(), next.findings.end());
  }
  return lowered;
}

Lowered finish(const Lowered& canonical, const Target& target, const Rewrite& replace,
               std::vector<Attempt>* attempts) {
  if (has_errors(canonical.findings)) return canonical;
  Target last = target;
  last.fusions = nullptr;
  Lowered lowered = rewrite(canonical.program, last, replace, attempts);
  lowered.findings.insert(lowered.findings.begin(), canonical.findings.begin(),
                          canonical.findings.end());
  return lowered;
}

Finding written_plainly(const Lowered& failed) {
  const Finding& cause = *std::ranges::find_if(
      failed.findings, [](const Finding& each) { return each.code.is_error(); });
  return {kWrittenPlainly,
          "the model is written without fusions and delegates, and so is slower",
          cause.origin,
          {"with them, " + cause.message}};
}

Lowered replace_attention(const Program& program, const Target& canonical,
                          MaybeTensor (*kernel)(const RuleArguments&)) {
  Target decomposing = canonical;
  decomposing.keeps_whole = [&](const Operator& op) {
    return op.name != kAttention && canonical.keeps_whole(op);
  };
  const auto replace = [&](const Node& node, const Args& args) -> std::optional<Tensors> {
    if (node.op->name != kAttention) return std::nullopt;
    const MaybeTensor y = kernel(RuleArguments(*node.op, args));
    return Tensors{y ? cast(*y, tensor_of(args[0]).dtype()) : call(kAttention, args)};
  };
  return rewrite(program, decomposing, {.node = replace});
}

Lowered spell_out_attention(const Program& program, const Target& canonical) {
  return replace_attention(program, canonical, [](const RuleArguments&) { return MaybeTensor(); });
}

Lowered fuse_kernels(const Program& program, const Target& canonical) {
  Target fusing = canonical;
  fusing.fusions = &kernel_fusions();
  return rewrite(program, fusing);
}

}  // namespace pt2c
