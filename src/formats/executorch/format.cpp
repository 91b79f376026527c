#include <fmt/core.h>

#include <algorithm>

#include "analysis/decoder.h"
#include "devices/xnnpack/payload.h"
#include "devices/xnnpack/target.h"
#include "formats/executorch/edge/registry.h"
#include "formats/executorch/lower.h"
#include "formats/executorch/pte/assemble.h"
#include "formats/executorch/pte/writer.h"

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
std::vector<Finding> add_method(const NamedProgram& source, const Pipeline& pipeline,
                                const std::vector<DimensionLimit>& limits, pte::Bundle& bundle,
                                Compiled& compiled) {
  const ConvertOptions& options = pipeline.options();
  const edge::KernelSet listed(options.kernels);
  Delegation delegation;
  int64_t cache_length = 0;
  const auto assemble = [&](Delegated lowered) {
    delegation = std::move(lowered.delegation);
    cache_length = Decoder(lowered.lowered.program).state_length;
    const auto encode = [&](size_t index, ConstantPool& pool) {
      return xnnpack::encode_payload(delegation.subgraphs[index].graph, pool);
    };
    return pte::assemble(source.name, lowered.lowered, listed, limits, encode, bundle);
  };
  pte::Assembled made = assemble(lower(*source.program, pipeline, listed));
  if (options.kernels && has_errors(made.findings)) {
    // A call that was refused for its kernel may not reach the program, as with a weight's
    // transpose.
    pte::Assembled stock =
        assemble(lower(*source.program, pipeline.unobserved(), edge::KernelSet({})));
    if (!has_errors(stock.findings)) made = std::move(stock);
  }
  if (has_errors(made.findings)) return made.findings;
  if (bundle.has_method(source.name))
    throw Error(fmt::format("two methods would be called {}", source.name),
                "name each archive as NAME=PATH");
  compiled.node_count += made.planned.method.instructions.size();
  add_needs(compiled.needs.value(), made.needs);
  if (compiled.share) add_share(*compiled.share, delegation);
  std::ranges::move(delegation.placements, std::back_inserter(compiled.placements));
  if (bundle.methods.empty()) bundle.cache_length = cache_length;
  bundle.methods.push_back(std::move(made.planned));
  return made.findings;
}

Compiled assemble(std::span<const NamedProgram> methods, const Pipeline& pipeline) {
  const ConvertOptions& options = pipeline.options();
  const auto bundle = std::make_shared<pte::Bundle>();
  if (methods.size() > 1) bundle->shared_state.emplace();
  bundle->pools.shared_state = pipeline.shared_state();
  // From 1.2 on, a Module can give its methods one arena.
  Compiled compiled{
      .findings = {},
      .oldest_runtime = {"ExecuTorch", pipeline.shared_state().empty() ? "1.0" : "1.2"},
      .needs = RuntimeNeeds()};
  if (wants_delegate(options)) compiled.share = {std::string(xnnpack::target().title)};
  const auto limits = limits_for(methods, options.max_dims);
  for (size_t i = 0; i < methods.size(); ++i) {
    std::ranges::move(add_method(methods[i], pipeline, limits[i], *bundle, compiled),
                      std::back_inserter(compiled.findings));
  }
  if (has_errors(compiled.findings)) return compiled;

  for (const auto& [name, text] : options.constants) bundle->add_constant(name, text);
  if (options.runtime) bundle->add_runner_constants();
  for (const auto& [name, text] : option_marks(*methods[0].program, options))
    bundle->add_constant(name, text);
  compiled.write = [bundle, weights = options.weights](const std::string& path) {
    return pte::write_program(*bundle, path, weights);
  };
  compiled.memory = [bundle] { return chart_of(bundle->methods[0]); };
  return compiled;
}

Delegated lower_method(const Program& source, const Pipeline& pipeline) {
  return lower(source, pipeline, edge::KernelSet(pipeline.options().kernels));
}

WeightFormats weight_formats(const ConvertOptions& options) {
  return {.kernels = "XNNPACK",
          .least_int4_group = 32,
          .has_signed_scales = false,
          .has_one_int8_scale_per_row = true,
          .convolves_dynamically = wants_delegate(options)};
}

std::vector<std::string> side_files(const std::string& path, const ConvertOptions& options) {
  if (options.weights == WeightStorage::Link) {
    throw Error("an ExecuTorch program cannot link to the archive's weights",
                "use --weights external for a .ptd file beside it");
  }
  if (options.weights != WeightStorage::External) return {};
  return {pte::data_path(path)};
}

}  // namespace

Format format() {
  return {.name = "executorch",
          .verdict = "convertible to ExecuTorch",
          .noun = "a .pte file",
          .extension = ".pte",
          .has_names = false,
          .method_name = "forward",
          .options = {"--max-dim", "--kernels", "--delegate", "--constant", "--share-state"},
          .runtime = "executorch-llm",
          .rules = edge::builtin_rules,
          .weight_formats = weight_formats,
          .devices = {{kXnnpack, "XNNPACK",
                       []() -> const RuleSet& { return *xnnpack::target().rules[0]; }}},
          .tables = {{"ExecuTorch kernels", "executorch_kernels.txt"}},
          .graph_name = "edge",
          .lower = lower_method,
          .assemble = assemble,
          .side_files = side_files,
          .parse_kernels = edge::parse_kernel_list};
}

}  // namespace pt2c::executorch
