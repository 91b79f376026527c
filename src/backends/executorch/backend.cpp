#include "backends/backend.h"

#include <fmt/core.h>

#include "backends/executorch/edge/lower.h"
#include "backends/executorch/edge/op.h"
#include "backends/executorch/edge/registry.h"
#include "backends/executorch/pte/assemble.h"
#include "backends/executorch/pte/writer.h"
#include "backends/executorch/xnnpack/empty_calls.h"
#include "backends/executorch/xnnpack/payload.h"
#include "backends/executorch/xnnpack/stray_nan.h"
#include "backends/executorch/xnnpack/target.h"
#include "base/text.h"
#include "passes/middle_end.h"

namespace pt2c::executorch {
namespace {

constexpr std::string_view kXnnpack = "xnnpack";
constexpr std::string_view kNoDelegate = "none";

bool wants_delegate(const Settings& settings) {
  const bool lists_kernels = settings.has(kKernels.option);
  const std::string name =
      settings.find(kDelegateName).value_or(std::string(lists_kernels ? kNoDelegate : kXnnpack));
  if (name != kXnnpack && name != kNoDelegate)
    throw Error(fmt::format("there is no delegate `{}`", printable(name)), "use xnnpack or none");
  return name == kXnnpack;
}

Delegated lower_with_xnnpack(const Program& source, const Settings& settings,
                             const Origins& excluded, std::vector<Attempt>* attempts) {
  constexpr Pass kPasses[] = {lay_out_channels_last, fuse_kernels, xnnpack::check_for_stray_nan};
  const Target edge = with_settings(edge::target(), settings);
  Lowered canonical = canonicalise(source, edge, xnnpack::target(), kPasses, attempts);
  if (has_errors(canonical.findings)) return {std::move(canonical)};
  Delegation delegation =
      delegate_to(xnnpack::target(), canonical.program.graph, excluded, attempts);
  const edge::KernelSet kernels(settings.find(kKernels));
  const edge::KernelScope scope(kernels);
  Lowered lowered = rewrite(
      canonical.program, edge,
      xnnpack::around_empty_calls(delegation, canonical.program.graph, edge.checks), attempts);
  lowered.findings.insert(lowered.findings.begin(), canonical.findings.begin(),
                          canonical.findings.end());
  return {edge::as_edge(source, std::move(lowered)), std::move(delegation)};
}

Lowered lower_to_kernels(const Program& source, const Settings& settings,
                         const edge::KernelSet& kernels, std::vector<Attempt>* attempts = nullptr) {
  const edge::KernelScope scope(kernels);
  return edge::as_edge(source, legalise(source, with_settings(edge::target(), settings), attempts));
}

MemoryChart chart_of(const pte::Assembled& program) {
  const pte::Method& method = program.method;
  MemoryChart chart;
  for (const pte::Instruction& each : method.instructions) {
    std::string_view name = "jump";
    if (const auto* call = std::get_if<pte::KernelCall>(&each.action))
      name = method.operators[call->op];
    if (const auto* call = std::get_if<pte::DelegateCall>(&each.action))
      name = method.delegates[call->delegate].backend;
    chart.steps.push_back({name, each.origin});
  }
  for (const auto& [bytes, first, last] : pte::lifetimes_of(method))
    chart.blocks.push_back({{}, program.memory.offsets[chart.blocks.size()], bytes, first, last});
  // Backwards, so that a block has the type of the first tensor in it.
  for (auto value = method.values.rbegin(); value != method.values.rend(); ++value) {
    if (const auto* tensor = std::get_if<pte::TensorValue>(&*value);
        tensor != nullptr && tensor->buffer)
      chart.blocks[tensor->buffer.index].type = {tensor->dtype, to_shape(tensor->sizes)};
  }
  return chart;
}

Compiled assemble(const Lowered& lowered, const Settings& settings,
                  const Delegation& delegation = {}) {
  const auto encode = [&](size_t index, pte::ConstantPool& pool) {
    return xnnpack::encode_payload(delegation.subgraphs[index].graph, pool);
  };
  const auto program = std::make_shared<const pte::Assembled>(
      pte::assemble(lowered, edge::KernelSet(settings.find(kKernels)), settings[kMaxDims], encode));
  return {
      .findings = program->findings,
      .write = [program, weights = settings[kWeights]](
                   const std::string& path) { return pte::write_program(*program, path, weights); },
      .node_count = program->method.instructions.size(),
      .needs = program->needs,
      .memory = [program] { return chart_of(*program); }};
}

DelegatedShare share_of(const Delegation& delegation) {
  DelegatedShare share{std::string(xnnpack::target().title), delegation.subgraphs.size()};
  for (const Placement& each : delegation.placements) {
    share.macs += each.macs;
    share.delegated_macs += each.partition ? each.macs : 0;
  }
  return share;
}

Compiled compile_for_kernels(const Program& source, const Settings& settings,
                             std::vector<Attempt>* attempts) {
  const edge::KernelSet listed(settings.find(kKernels));
  Compiled compiled = assemble(lower_to_kernels(source, settings, listed, attempts), settings);
  if (!settings.has(kKernels.option) || !has_errors(compiled.findings)) return compiled;
  // A call that was refused for its kernel may not reach the program, as with a weight's transpose.
  Compiled stock = assemble(lower_to_kernels(source, settings, edge::KernelSet({})), settings);
  return has_errors(stock.findings) ? std::move(compiled) : std::move(stock);
}

Compiled compile(const Program& source, const Settings& settings, std::vector<Attempt>* attempts) {
  if (!wants_delegate(settings)) return compile_for_kernels(source, settings, attempts);
  const auto [lowered, delegation] = lower_with_xnnpack(source, settings, {}, attempts);
  Compiled compiled = assemble(lowered, settings, delegation);
  compiled.share = share_of(delegation);
  if (!has_errors(lowered.findings)) return compiled;
  // A single walk finds every problem, and tells each in the terms of the archive.
  if (attempts != nullptr) attempts->clear();
  Compiled plain = compile_for_kernels(source, settings, attempts);
  plain.share = share_of({});
  return plain;
}

std::vector<std::string> side_files(const std::string& path, const Settings& settings) {
  if (settings[kWeights] == WeightStorage::Link) {
    throw Error("an ExecuTorch program cannot link to the archive's weights",
                "use --weights external for a .ptd file beside it");
  }
  if (settings[kWeights] != WeightStorage::External) return {};
  return {pte::data_path(path)};
}

}  // namespace

Backend backend() {
  return {.name = "executorch",
          .verdict = "convertible to ExecuTorch",
          .format = "a .pte file",
          .extension = ".pte",
          .has_names = false,
          .options = {kMaxDims.option, kKernels.option, kDelegateName.option},
          .rules = edge::builtin_rules,
          .delegate = DelegateBackend{kXnnpack, xnnpack::target, lower_with_xnnpack},
          .compile = compile,
          .graph_name = "edge",
          .lower =
              [](const Program& source, const Settings& settings) {
                return lower_to_kernels(source, settings, edge::KernelSet({}));
              },
          .side_files = side_files,
          .parse_kernels = edge::parse_kernel_list};
}

}  // namespace pt2c::executorch
