#include "passes/middle_end.h"

#include <algorithm>

#include "base/text.h"
#include "ops/quantized/affine.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

bool has_rule(const Target& target, const Operator& op) {
  return std::ranges::any_of(
      target.rules, [&](const RuleSet* rules) { return !rules->rules_for(op.name).empty(); });
}

bool is_looked_for(const Operator& op) {
  return op.name == kChooseQuantizer ||
         is_one_of(op.name, "aten::linear aten::gelu aten::relu aten::hardtanh aten::clamp");
}

}  // namespace

Lowered canonicalise(const Program& source, const Target& target, const Target& delegate,
                     std::span<const Pass> passes, std::vector<Attempt>* attempts) {
  Target canonical = target;
  canonical.rules.clear();
  canonical.keeps_primitives = true;
  canonical.keeps_whole = [&](const Operator& op) {
    return is_looked_for(op) || has_rule(target, op) || has_rule(delegate, op);
  };
  canonical.fusions = &canonical_fusions();
  Lowered lowered = legalise(source, canonical, attempts);
  canonical.fusions = nullptr;
  for (const Pass pass : passes) {
    if (has_errors(lowered.findings)) break;
    Lowered next = pass(lowered.program, canonical);
    lowered.program = std::move(next.program);
    lowered.findings.insert(lowered.findings.end(), next.findings.begin(), next.findings.end());
  }
  return lowered;
}

Lowered fuse_kernels(const Program& program, const Target& canonical) {
  Target fusing = canonical;
  fusing.fusions = &kernel_fusions();
  return rewrite(program, fusing);
}

}  // namespace pt2c
