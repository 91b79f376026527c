#include "pipeline/pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "lowering/aliasing.h"
#include "ops/quantized/affine.h"
#include "passes/fusions/fusions.h"
#include "passes/no_ops.h"
#include "pipeline/format.h"
#include "pipeline/quantization.h"

namespace pt2c {
namespace {

bool has_rule(const Target& target, std::string_view op) {
  return std::ranges::any_of(target.rules,
                             [&](const RuleSet* rules) { return !rules->rules_for(op).empty(); });
}

bool is_looked_for(const Operator& op) {
  return op.name == kChooseQuantizer ||
         is_one_of(op.name,
                   "aten::linear aten::gelu aten::relu aten::hardtanh aten::clamp aten::rms_norm "
                   "aten::_softmax");
}

/// Fusions know only what this is made of.
bool is_spelled_out(const Operator& op) { return op.name == "aten::addmm"; }

/// Whether attention stays whole for the quantiser or a kernel, though the target has no rule for
/// it.
bool holds_attention_back(const Recipe& recipe, const ConvertOptions& options) {
  return (options.quantize || recipe.attention_kernel != nullptr) &&
         !has_rule(recipe.target, kAttention);
}

Finding unfused_fallback(const Lowered& failed) {
  const Finding& cause = *std::ranges::find_if(
      failed.findings, [](const Finding& each) { return each.code.is_error(); });
  return {kWrittenPlainly,
          "the model is written without fusions and delegates, and so is slower",
          cause.origin,
          {"with them, " + cause.message}};
}

/// For each buffer that some method mutates: the methods that have it, if there are several.
std::map<std::string_view, std::vector<std::string>> owners_of_state(
    std::span<const NamedProgram> methods) {
  std::map<std::string_view, std::vector<std::string>> owners;
  if (methods.size() < 2) return owners;
  std::set<std::string_view> written;
  for (const NamedProgram& each : methods) written.merge(written_weights(*each.program));
  for (const auto& [method, program] : methods) {
    for (const Input& input : program->inputs) {
      if (input.is_weight() && written.contains(input.name)) owners[input.name].push_back(method);
    }
  }
  std::erase_if(owners, [](const auto& each) { return each.second.size() < 2; });
  return owners;
}

bool has_state(const Program& source) {
  const std::vector<bool> is_written = written_values(source.graph);
  return std::ranges::any_of(source.outputs,
                             [](const Output& each) { return each.updates.has_value(); }) ||
         std::ranges::any_of(source.inputs, [&](const Input& input) {
           return input.value.value() && is_written[input.value.value().index];
         });
}

/// An integer has no NaN. For a CPU, a pass over all outputs is not worth it where no accelerator
/// would take the model anyway, or where they include its state.
bool can_carry_nan(const Program& source, bool is_for_device) {
  const Graph& graph = source.graph;
  bool has_floats = false;
  for (size_t i = 0; i < source.outputs.size(); ++i) {
    const ValueId id = graph.main().outputs[i].value();
    if (!id || source.outputs[i].updates) continue;
    const DType dtype = graph.dtype_of(id);
    if (!is_floating(dtype) || is_float8(dtype)) return false;
    has_floats = has_floats || !product(graph.type_of(id).shape).is(0);
  }
  return has_floats && (is_for_device || (has_static_inputs(source) && !has_state(source)));
}

}  // namespace

bool has_static_inputs(const Program& source) {
  return std::ranges::all_of(source.inputs, [&](const Input& input) {
    return !input.value.value() || static_sizes(source.graph.type_of(input.value.value()).shape);
  });
}

Pipeline::Pipeline(const Format& format, std::span<const NamedProgram> methods,
                   ConvertOptions options, Inquiry inquiry)
    : format_(&format),
      options_(with_quantization_settled(std::move(options))),
      inquiry_(std::move(inquiry)),
      device_(inquiry_.device != nullptr ? inquiry_.device : chosen_device(format, options_)),
      quantizer_(quantizer_for(options_, format.weight_formats(options_))) {
  if (std::optional<std::string>& packing = options_.int4_packing) {
    for (char& letter : *packing)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (!is_one_of(*packing, "avx512 avx2 default")) {
      throw Error(fmt::format("--int4-packing cannot be `{}`", printable(*packing)),
                  "use avx512, avx2, or default for any other processor");
    }
  }
  const auto owners = owners_of_state(methods);
  for (const auto& each : owners) shared_state_.insert(each.first);
  if (owners.empty() || options_.share_state) return;
  findings_.push_back(
      {kUnsharedState,
       fmt::format("the methods {} each have a buffer {}, which is mutated",
                   join(owners.begin()->second, " and "), owners.begin()->first),
       nullptr,
       {fmt::format("{} so named may be one state, or may be unrelated",
                    counted(owners.size(), "buffer"))},
       "pass --share-state to share them; or rename them, or write a file for each archive"});
}

Delegated Pipeline::lower(const Program& source, Recipe recipe) const {
  using enum Recipe::Passes;
  if (device_ != nullptr && device_->adapt != nullptr) device_->adapt(recipe);
  recipe.target = configured(std::move(recipe.target));
  recipe.target.carries_nan = recipe.target.carries_nan && source.defects.empty() &&
                              can_carry_nan(source, !recipe.target.device.empty());
  if (quantizer_ || options_.image) recipe.passes = Required;
  if (recipe.passes == Skipped) return in_one_walk(source, recipe);
  Delegated result = with_passes(source, recipe);
  if (!has_errors(result.lowered.findings)) return result;
  // A single walk finds every problem, and tells each in the terms of the archive.
  Delegated plain = in_one_walk(source, recipe);
  if (has_errors(plain.lowered.findings)) return plain;
  if (recipe.passes == Required) return result;
  plain.lowered.findings.push_back(unfused_fallback(result.lowered));
  return plain;
}

Pipeline Pipeline::unobserved() const {
  Pipeline quiet = *this;
  quiet.inquiry_ = {.excluded = inquiry_.excluded};
  return quiet;
}

Delegation Pipeline::place(const Lowered& lowered) const {
  if (device_ == nullptr || device_->is_delegate() || has_errors(lowered.findings)) return {};
  return device_->place(lowered.program, inquiry_.excluded);
}

Target Pipeline::configured(Target target) const {
  target.choices = {.folds_weights = options_.weights != WeightStorage::Link,
                    .checks = options_.checks,
                    .narrows_weights = options_.quantize.has_value(),
                    .narrows_float64 = options_.narrow_float64,
                    .int4_packing = options_.int4_packing.value_or(""),
                    .shared_state = shared_state_};
  target.walk.fusions = &weight_fusions();
  return target;
}

std::vector<Pass> Pipeline::passes_of(const Program& source, const Recipe& recipe) const {
  std::vector<Pass> passes;
  const auto add = [&](const std::vector<Pass>& more) {
    passes.insert(passes.end(), more.begin(), more.end());
  };
  if (options_.image) {
    add({{"image", std::bind_front(with_image_input, *options_.image,
                                   normalization_for(options_).value())}});
  }
  if (quantizer_)
    add({{"quantize", std::bind_front(&Pipeline::quantize, this, std::cref(source))}});
  if (holds_attention_back(recipe, options_)) {
    add({{"attention",
          [kernel = recipe.attention_kernel](const Program& program, const Target& canonical) {
            return replace_attention(program, canonical, kernel);
          }}});
  }
  add(recipe.early_passes);
  if (recipe.has_fused_kernels) add({{"layout", lay_out_channels_last}, {"fuse", fuse_kernels}});
  add(recipe.late_passes);
  return passes;
}

Lowered Pipeline::quantize(const Program& source, const Program& program, Target canonical) const {
  const auto samples = calibration_for(options_, format_->weight_formats(options_));
  if (options_.integer_io) canonical.choices.checks = false;
  return samples ? calibrate(*samples, *quantizer_, source, program, canonical)
                 : quantizer_->quantize(source, program, canonical);
}

// An operator stays whole if a fusion looks for it, or the target or its delegate has a rule for
// it.
Lowered Pipeline::canonicalise(const Program& source, const Recipe& recipe) const {
  Target canonical = recipe.target;
  canonical.rules.clear();
  canonical.carries_nan = false;
  canonical.walk.keeps_primitives = true;
  canonical.walk.keeps_whole = [&, keeps_attention =
                                       holds_attention_back(recipe, options_)](const Operator& op) {
    if (const auto wanted = options_.activations ? is_calibrated_whole(op) : std::nullopt)
      return *wanted;
    return is_looked_for(op) || (keeps_attention && op.name == kAttention) ||
           (has_rule(recipe.target, op.name) && !is_spelled_out(op)) ||
           (recipe.delegate != nullptr && has_rule(*recipe.delegate, op.name));
  };
  canonical.walk.fusions = &canonical_fusions();
  Lowered lowered = legalise(source, canonical, attempts(),
                             recipe.drops_no_ops ? without_no_ops(source) : recipe.user_rules);
  show(kFirstPass, lowered);
  canonical.walk.fusions = nullptr;
  canonical.loses_nan = nullptr;
  for (const Pass& pass : passes_of(source, recipe)) {
    if (has_errors(lowered.findings)) break;
    Lowered next = pass.run(lowered.program, canonical);
    lowered.program = std::move(next.program);
    lowered.findings.insert(lowered.findings.end(), next.findings.begin(), next.findings.end());
    show(pass.name, lowered);
  }
  return lowered;
}

Delegated Pipeline::with_passes(const Program& source, const Recipe& recipe) const {
  if (attempts() != nullptr) attempts()->clear();
  Lowered canonical = canonicalise(source, recipe);
  if (has_errors(canonical.findings)) return {std::move(canonical)};
  Delegation delegation;
  if (recipe.delegate != nullptr) {
    delegation =
        delegate_to(*recipe.delegate, canonical.program.graph, inquiry_.excluded, attempts());
    show("delegate", canonical);
  }
  Target last = recipe.target;
  if (recipe.checks_nan_once) last.loses_nan = nullptr;
  Lowered lowered = recipe.lower ? recipe.lower(canonical, last, delegation)
                                 : finish(canonical, last, {}, attempts());
  return {completed(std::move(lowered), recipe), std::move(delegation)};
}

Delegated Pipeline::in_one_walk(const Program& source, const Recipe& recipe) const {
  if (attempts() != nullptr) attempts()->clear();
  return {completed(legalise(source, recipe.target, attempts(), recipe.user_rules), recipe)};
}

Lowered Pipeline::completed(Lowered lowered, const Recipe& recipe) const {
  if (recipe.complete) recipe.complete(lowered);
  show(kLastPass, lowered);
  return lowered;
}

void Pipeline::show(std::string_view pass, const Lowered& lowered) const {
  if (inquiry_.after_pass && !has_errors(lowered.findings))
    inquiry_.after_pass(pass, lowered.program);
}

}  // namespace pt2c
