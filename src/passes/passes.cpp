#include "passes/passes.h"

#include "passes/fusions/fusions.h"

namespace pt2c {
Lowered finish(const Lowered& canonical, const Target& target, const Rewrite& replace,
               std::vector<Attempt>* attempts) {
  if (has_errors(canonical.findings)) return canonical;
  Target last = target;
  last.walk.fusions = nullptr;
  Lowered lowered = rewrite(canonical.program, last, replace, attempts);
  lowered.findings.insert(lowered.findings.begin(), canonical.findings.begin(),
                          canonical.findings.end());
  return lowered;
}

Lowered replace_attention(const Program& program, const Target& canonical, AttentionKernel kernel) {
  Target decomposing = canonical;
  decomposing.walk.keeps_whole = [&](const Operator& op) {
    return op.name != kAttention && canonical.walk.keeps_whole(op);
  };
  const auto replace = [&](const Node& node, const Args& args) -> std::optional<Tensors> {
    if (node.op->name != kAttention) return std::nullopt;
    const MaybeTensor y = kernel != nullptr ? kernel(RuleArguments(*node.op, args)) : std::nullopt;
    return Tensors{y ? cast(*y, tensor_of(args[0]).dtype()) : call(kAttention, args)};
  };
  return rewrite(program, decomposing, {.node = replace});
}

Lowered fuse_kernels(const Program& program, const Target& canonical) {
  Target fusing = canonical;
  fusing.walk.fusions = &kernel_fusions();
  return rewrite(program, fusing);
}

}  // namespace pt2c
