#include "backends/executorch/pte/compile.h"

#include <fmt/core.h>

#include <algorithm>

#include "backends/executorch/edge/codes.h"
#include "backends/executorch/edge/lower.h"
#include "backends/executorch/pte/emit.h"
#include "base/text.h"

namespace pt2c::pte {
namespace {

/// More than this comes from careless bounds, and would only fail to load.
constexpr uint64_t kLargestDynamicArena = uint64_t{8} << 30;

Compiled compile_lowered(const Lowered& lowered, const ConvertOptions& options) {
  const edge::KernelSet available(options.kernels);
  std::vector<Finding> findings = lowered.findings;
  if (has_errors(findings)) return {findings};
  const edge::Bounds bounds(lowered.program, options.max_dims);
  findings.insert(findings.end(), bounds.findings().begin(), bounds.findings().end());
  if (has_errors(findings)) return {findings};

  Method method = emit_method(lowered.program, bounds, available);
  std::vector<std::string> kernels;
  for (const std::string_view op : method.operators) {
    if (edge::is_prim_operator(op)) continue;
    kernels.emplace_back(op);
    // Lowering has seen to all but those that copy views and state, and run control flow.
    if (available.has(op)) continue;
    findings.push_back(
        {kMissingKernel,
         fmt::format("the program needs {}, which is not among the listed kernels", op),
         nullptr,
         {},
         "add it to the runtime's build, and to the list"});
  }
  if (has_errors(findings)) return {findings};
  std::sort(kernels.begin(), kernels.end());
  MemoryPlan memory = plan_memory(lifetimes_of(method));
  check_no_overlap(method, memory);
  const bool has_unchosen_bounds =
      options.max_dims.empty() && !input_symbols(lowered.program).empty();
  if (has_unchosen_bounds && memory.arena_bytes > kLargestDynamicArena) {
    findings.push_back({kUnboundedSize,
                        fmt::format("at its largest sizes, the model needs an arena of {}",
                                    format_bytes(memory.arena_bytes)),
                        nullptr,
                        {"the runtime allocates all of it when it loads the program"},
                        "tighten its dimensions, or confirm one, with --max-dim INPUT:AXIS=N"});
    return {findings};
  }
  return {std::move(findings), std::move(method), std::move(memory), std::move(kernels)};
}

}  // namespace

Compiled compile(const Program& source, const ConvertOptions& options,
                 std::vector<Attempt>* attempts) {
  Compiled compiled = compile_lowered(
      edge::lower(source, edge::KernelSet(options.kernels), options, attempts), options);
  if (!options.kernels || !has_errors(compiled.findings)) return compiled;
  // A call that was refused for its kernel may not reach the program, as with a weight's transpose.
  Compiled stock = compile_lowered(edge::lower(source, edge::KernelSet({}), options), options);
  return has_errors(stock.findings) ? std::move(compiled) : std::move(stock);
}

}  // namespace pt2c::pte
