#include <numeric>

#include "backends/executorch/edge/lower.h"
#include "backends/executorch/pte/compile.h"
#include "report/sections.h"

namespace pt2c::reporting {
namespace {

/// For each buffer, the type of the first tensor in it, at its largest.
std::vector<std::string> buffer_types(const pte::Method& method) {
  std::vector<std::string> types(method.buffer_bytes.size());
  for (const pte::Value& value : method.values) {
    const auto* tensor = std::get_if<pte::TensorValue>(&value);
    if (tensor == nullptr || !tensor->buffer || !types[tensor->buffer.index].empty()) continue;
    types[tensor->buffer.index] =
        to_string(Type{tensor->dtype, Shape(tensor->sizes.begin(), tensor->sizes.end())});
  }
  return types;
}

}  // namespace

void write_memory(PageWriter& json, const Program& program, const Outline& outline,
                  const ConvertOptions& options) {
  const pte::Compiled compiled = pte::compile(program, options);
  if (has_errors(compiled.findings)) return;
  const pte::Method& method = compiled.method;
  json.key("memory").begin_object();
  json.number("arena", compiled.memory.arena_bytes).number("bound", compiled.memory.lower_bound);
  json.objects("instructions", method.instructions, [&](const pte::Instruction& instruction) {
    const auto* call = std::get_if<pte::KernelCall>(&instruction.action);
    json.text("kernel", call != nullptr ? method.operators[call->op] : "jump");
    json.number("node", outline.position_of(instruction.origin));
  });
  const std::vector<pte::Lifetime> lifetimes = pte::lifetimes_of(method);
  const std::vector<std::string> types = buffer_types(method);
  std::vector<size_t> buffers(lifetimes.size());
  std::iota(buffers.begin(), buffers.end(), 0);
  json.objects("buffers", buffers, [&](size_t i) {
    json.text("type", types[i]).number("offset", compiled.memory.offsets[i]);
    json.number("bytes", lifetimes[i].bytes).number("first", lifetimes[i].first);
    json.number("last", lifetimes[i].last);
  });
  json.end_object();
}

}  // namespace pt2c::reporting
