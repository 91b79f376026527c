#include "formats/executorch/pte/assemble.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/executorch/edge/codes.h"

namespace pt2c::pte {
namespace {

/// More than this comes from careless bounds, and would only fail to load.
constexpr uint64_t kLargestDynamicArena = uint64_t{8} << 30;

}  // namespace

Assembled assemble(const std::string& name, const Lowered& lowered,
                   const edge::KernelSet& available, const std::vector<DimensionLimit>& limits,
                   const EncodeDelegate& encode_delegate, Bundle& bundle) {
  std::vector<Finding> findings = lowered.findings;
  if (has_errors(findings)) return {findings};
  const edge::Bounds bounds(lowered.program, limits);
  findings.insert(findings.end(), bounds.findings().begin(), bounds.findings().end());
  if (has_errors(findings)) return {findings};

  Method method = emit_method(lowered.program, bounds, available, encode_delegate, bundle.pools);
  method.name = name;
  if (bundle.shared_state) bundle.shared_state->adopt(method);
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
  const bool has_unchosen_bounds = limits.empty() && !input_symbols(lowered.program).empty();
  if (has_unchosen_bounds && memory.arena_bytes > kLargestDynamicArena) {
    findings.push_back({kUnboundedSize,
                        fmt::format("at its largest sizes, the model needs an arena of {}",
                                    format_bytes(memory.arena_bytes)),
                        nullptr,
                        {"the runtime allocates all of it when it loads the program"},
                        "tighten its dimensions, or confirm one, with --max-dim INPUT:AXIS=N"});
    return {findings};
  }
  std::vector<std::string> delegates;
  if (!method.delegates.empty()) {
    delegates.emplace_back(method.delegates[0].backend);
    memory.arena_bytes += kBytesReadPastEnd;
    memory.lower_bound += kBytesReadPastEnd;
  }
  RuntimeNeeds needs{std::move(kernels), memory.arena_bytes, memory.lower_bound,
                     std::move(delegates)};
  return {std::move(findings), {std::move(method), std::move(memory)}, std::move(needs)};
}

}  // namespace pt2c::pte
