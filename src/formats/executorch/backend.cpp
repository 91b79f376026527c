#include "formats/backend.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/executorch/edge/registry.h"
#include "formats/executorch/lower.h"
#include "formats/executorch/pte/assemble.h"
#include "formats/executorch/pte/writer.h"
#include "devices/xnnpack/payload.h"
#include "devices/xnnpack/target.h"

namespace pt2c::executorch {
namespace {

MemoryChart chart_of(const pte::PlannedMethod& program) {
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

void add_share(DelegatedShare& share, const Delegation& delegation) {
  share.partitions += delegation.subgraphs.size();
  for (const Placement& each : delegation.placements) {
    share.macs += each.macs;
    share.delegated_macs += each.partition ? each.macs : 0;
  }
}

void add_needs(RuntimeNeeds& all, const RuntimeNeeds& needs) {
  std::set<std::string> kernels(all.kernels.begin(), all.kernels.end());
  kernels.insert(needs.kernels.begin(), needs.kernels.end());
  all = {{kernels.begin(), kernels.end()},
         std::max(all.arena_bytes, needs.arena_bytes),
         std::max(all.arena_lower_bound, needs.arena_lower_bound),
         needs.delegates.empty() ? all.delegates : needs.delegates};
}

/// For each method, the limits that fit it. Throws the Error of one that fits none.
std::vector<std::vector<DimensionLimit>> limits_for(std::span<const NamedProgram> methods,
                                                    const std::vector<DimensionLimit>& limits) {
  if (methods.size() == 1) return {limits};
  std::vector<std::vector<DimensionLimit>> fitting(methods.size());
  for (const DimensionLimit& limit : limits) {
    size_t misfits = 0;
    for (size_t i = 0; i < methods.size(); ++i) {
      try {
        const edge::Bounds trial(*methods[i].program, {limit});
        fitting[i].push_back(limit);
      } catch (const Error&) {
        if (++misfits == methods.size()) throw;
      }
    }
  }
  return fitting;
}

/// Returns the findings, and adds the method unless one is an error.
std::vector<Finding> add_method(const NamedProgram& source, const Lowering& lowering,
                                const Settings& settings, const std::vector<DimensionLimit>& limits,
                                pte::Bundle& bundle, Compiled& compiled,
                                std::vector<Attempt>* attempts) {
  const edge::KernelSet listed(settings.find(kKernels));
  Delegation delegation;
  const auto assemble = [&](Delegated lowered) {
    delegation = std::move(lowered.delegation);
    const auto encode = [&](size_t index, ConstantPool& pool) {
      return xnnpack::encode_payload(delegation.subgraphs[index].graph, pool);
    };
    return pte::assemble(source.name, lowered.lowered, listed, limits, encode, bundle);
  };
  pte::Assembled made = assemble(lowering.lower(*source.program, listed, attempts));
  if (settings.has(kKernels.option) && has_errors(made.findings)) {
    // A call that was refused for its kernel may not reach the program, as with a weight's
    // transpose.
    pte::Assembled stock = assemble(lowering.lower(*source.program, edge::KernelSet({}), nullptr));
    if (!has_errors(stock.findings)) made = std::move(stock);
  }
  if (has_errors(made.findings)) return made.findings;
  if (bundle.has_method(source.name))
    throw Error(fmt::format("two methods would be called {}", source.name),
                "name each archive as NAME=PATH");
  compiled.node_count += made.planned.method.instructions.size();
  add_needs(compiled.needs.value(), made.needs);
  if (compiled.share) add_share(*compiled.share, delegation);
  bundle.methods.push_back(std::move(made.planned));
  return made.findings;
}

Compiled compile(std::span<const NamedProgram> methods, const Settings& settings,
                 std::vector<Attempt>* attempts) {
  const auto bundle = std::make_shared<pte::Bundle>();
  const SharedBuffers shared = shared_buffers(methods, settings);
  if (methods.size() > 1) bundle->shared_state.emplace();
  bundle->pools.shared_state = shared.names;
  const Lowering lowering(settings, shared.names);
  // From 1.2 on, a Module can give its methods one arena.
  Compiled compiled{.findings = shared.findings,
                    .oldest_runtime = {"ExecuTorch", shared.names.empty() ? "1.0" : "1.2"},
                    .needs = RuntimeNeeds(),
                    .quantizer = lowering.quantizer()};
  if (lowering.delegates()) compiled.share = {std::string(xnnpack::target().title)};
  const auto limits = limits_for(methods, settings[kMaxDims]);
  for (size_t i = 0; i < methods.size(); ++i) {
    std::ranges::move(
        add_method(methods[i], lowering, settings, limits[i], *bundle, compiled, attempts),
        std::back_inserter(compiled.findings));
  }
  if (has_errors(compiled.findings)) return compiled;

  for (const auto& [name, text] : settings[kConstants]) bundle->add_constant(name, text);
  if (settings.has(kRuntime.option)) bundle->add_runner_constants();
  if (lowering.quantizer()) {
    lowering.quantizer()->require_patterns_used();
    bundle->add_constant(std::string(kQuantizedMark), name_of(settings[kWeightType]));
  }
  compiled.write = [bundle, weights = settings[kWeights]](const std::string& path) {
    return pte::write_program(*bundle, path, weights);
  };
  compiled.memory = [bundle] { return chart_of(bundle->methods[0]); };
  return compiled;
}

Compiled compile_one(const Program& source, const Settings& settings,
                     std::vector<Attempt>* attempts) {
  return compile(std::array{NamedProgram{"forward", &source}}, settings, attempts);
}

Delegated lower_with(std::string_view delegate, const Program& source, Settings settings,
                     const Origins& excluded, std::vector<Attempt>* attempts) {
  settings.set(kDelegateName, std::string(delegate));
  return Lowering(settings).lower(source, edge::KernelSet(settings.find(kKernels)), attempts,
                                  excluded);
}

Delegated lower_with_xnnpack(const Program& source, const Settings& settings,
                             const Origins& excluded, std::vector<Attempt>* attempts) {
  return lower_with(kXnnpack, source, settings, excluded, attempts);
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
          .options = {kMaxDims.option, kKernels.option, kDelegateName.option, kConstants.option,
                      kShareState.option},
          .runtime = kLlmRuntime,
          .rules = edge::builtin_rules,
          .delegates = {{kXnnpack, xnnpack::target, lower_with_xnnpack}},
          .compile = compile_one,
          .compile_methods =
              [](std::span<const NamedProgram> methods, const Settings& settings) {
                return compile(methods, settings, nullptr);
              },
          .graph_name = "edge",
          .lower =
              [](const Program& source, const Settings& settings) {
                return lower_with("none", source, settings, {}, nullptr).lowered;
              },
          .side_files = side_files,
          .parse_kernels = edge::parse_kernel_list};
}

}  // namespace pt2c::executorch
