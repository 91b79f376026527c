#include "formats/executorch/lower.h"

#include <fmt/core.h>

#include "formats/backend.h"
#include "formats/executorch/edge/llm_attention.h"
#include "formats/executorch/edge/lower.h"
#include "formats/executorch/edge/op.h"
#include "devices/xnnpack/empty_calls.h"
#include "devices/xnnpack/least_scale.h"
#include "devices/xnnpack/stray_nan.h"
#include "devices/xnnpack/target.h"
#include "base/text.h"
#include "passes/fusions/fusions.h"

namespace pt2c::executorch {
namespace {

bool wants_delegate(const Settings& settings) {
  constexpr std::string_view kNone = "none";
  const std::string name =
      settings.find(kDelegateName)
          .value_or(std::string(settings.has(kKernels.option) ? kNone : kXnnpack));
  if (name != kXnnpack && name != kNone)
    throw Error(fmt::format("there is no delegate `{}`", printable(name)), "use xnnpack or none");
  return name == kXnnpack;
}

}  // namespace

Lowering::Lowering(const Settings& settings, std::set<std::string_view> shared_state)
    : target_(with_settings(edge::target(), settings)),
      delegates_(wants_delegate(settings)),
      has_llm_kernels_(settings.has(kRuntime.option)) {
  target_.shared_state = std::move(shared_state);
  std::optional<QuantizeOptions> options = quantize_options(settings);
  if (!options) return;
  if (options->type == WeightType::Int4 && options->group % 32 != 0)
    throw Error("XNNPACK's groups have at least 32 weights", "use --group-size 32");
  options->has_signed_scales = false;
  options->has_one_int8_scale_per_row = true;
  quantizer_ = std::make_shared<WeightQuantizer>(*options);
}

Delegated Lowering::lower(const Program& source, const edge::KernelSet& kernels,
                          std::vector<Attempt>* attempts, const Origins& excluded) const {
  const edge::KernelScope scope(kernels);
  const auto in_one_walk = [&] {
    if (attempts != nullptr) attempts->clear();
    return Delegated{edge::as_edge(source, legalise(source, target_, attempts))};
  };
  const bool needs_passes = quantizer_ || has_llm_kernels_;
  if (!delegates_ && !needs_passes) return in_one_walk();
  Delegated result = through_middle_end(source, excluded, attempts);
  if (!has_errors(result.lowered.findings)) return result;
  // A single walk finds every problem, and tells each in the terms of the archive.
  Delegated plain = in_one_walk();
  if (has_errors(plain.lowered.findings)) return plain;
  plain.lowered.findings.push_back(written_plainly(result.lowered));
  return needs_passes ? std::move(result) : std::move(plain);
}

Delegated Lowering::through_middle_end(const Program& source, const Origins& excluded,
                                       std::vector<Attempt>* attempts) const {
  MiddleEnd plan{&canonical_fusions(), delegates_ ? &xnnpack::target() : nullptr,
                 quantizer_ || has_llm_kernels_};
  if (quantizer_)
    plan.passes.emplace_back(
        std::bind_front(&WeightQuantizer::quantize, quantizer_, std::cref(source)));
  if (plan.keeps_attention)
    plan.passes.emplace_back(has_llm_kernels_ ? edge::with_llm_attention : spell_out_attention);
  if (delegates_)
    plan.passes.insert(plan.passes.end(),
                       {lay_out_channels_last, fuse_kernels, xnnpack::keep_least_scales,
                        xnnpack::check_for_stray_nan});
  Lowered canonical = canonicalise(source, target_, plan, attempts);
  if (has_errors(canonical.findings)) return {std::move(canonical)};

  Graph& graph = canonical.program.graph;
  Delegation delegation =
      delegates_ ? delegate_to(xnnpack::target(), graph, excluded, attempts) : Delegation();
  // The canonical graph has its checks for NaN already, since a delegate hides where they arise.
  Target last = target_;
  last.loses_nan = nullptr;
  Lowered lowered = finish(canonical, last,
                           xnnpack::around_empty_calls(delegation, graph, last.checks), attempts);
  return {edge::as_edge(source, std::move(lowered)), std::move(delegation)};
}

}  // namespace pt2c::executorch
