#include "formats/executorch/lower.h"

#include <fmt/core.h>

#include "base/text.h"
#include "devices/xnnpack/empty_calls.h"
#include "devices/xnnpack/least_scale.h"
#include "devices/xnnpack/stray_nan.h"
#include "devices/xnnpack/target.h"
#include "formats/executorch/edge/llm_attention.h"
#include "formats/executorch/edge/lower.h"
#include "formats/executorch/edge/op.h"

namespace pt2c::executorch {

bool wants_delegate(const ConvertOptions& options) {
  constexpr std::string_view kNone = "none";
  const std::string name =
      options.delegate.value_or(std::string(options.kernels ? kNone : kXnnpack));
  if (name != kXnnpack && name != kNone)
    throw Error(fmt::format("there is no delegate `{}`", printable(name)), "use xnnpack or none");
  return name == kXnnpack;
}

Delegated lower(const Program& source, const Pipeline& pipeline, const edge::KernelSet& kernels) {
  const edge::KernelScope scope(kernels);
  Recipe recipe{
      .target = edge::target(), .passes = Recipe::Passes::Skipped, .checks_nan_once = true};
  if (wants_delegate(pipeline.options())) {
    recipe.passes = Recipe::Passes::Preferred;
    recipe.has_fused_kernels = true;
    recipe.late_passes = {{"least-scales", xnnpack::keep_least_scales},
                          {"stray-nan", xnnpack::check_for_stray_nan}};
    recipe.delegate = &xnnpack::target();
  }
  if (pipeline.options().runtime) {
    recipe.passes = Recipe::Passes::Required;
    recipe.attention_kernel = edge::llm_attention;
  }
  recipe.lower = [&](const Lowered& canonical, const Target& target, const Delegation& delegation) {
    return finish(
        canonical, target,
        xnnpack::around_empty_calls(delegation, canonical.program.graph, target.choices.checks),
        pipeline.attempts());
  };
  recipe.complete = [&](Lowered& lowered) { lowered = edge::as_edge(source, std::move(lowered)); };
  return pipeline.lower(source, std::move(recipe));
}

}  // namespace pt2c::executorch
