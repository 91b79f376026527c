#include "formats/onnx/shared_cache.h"

#include <algorithm>

#include "analysis/decoder.h"
#include "formats/onnx/own_operators.h"
#include "ops/core/check.h"
#include "ops/ops.h"

namespace pt2c::onnx {
namespace {

constexpr size_t kTokenAxis = Decoder::kTokenAxis;

/// Whether the caches, and what they become, meet nothing that would take them for shorter.
bool only_attention_reads(const Program& program, const std::map<size_t, Dim>& caches) {
  const Graph& graph = program.graph;
  std::vector<bool> is_buffer(graph.value_count());
  for (const auto& [position, length] : caches)
    is_buffer[program.inputs[position].value.value().index] = true;
  bool is_alone = true;
  graph.for_each_node([&](const Node& node) {
    if (node.op->name.starts_with(kGroupQueryAttention)) {
      for (const size_t i : {1, 2})
        is_buffer[node.results[i].index] = is_buffer[node.args[2 + i].value().index];
    } else if (node.op->base_name() != "onnx::Shape") {
      for_each_value(node.args, [&](ValueId id) { is_alone = is_alone && !is_buffer[id.index]; });
    }
  });
  return is_alone;
}

}  // namespace

std::optional<Lowered> with_shared_cache(const Program& source, const Lowered& canonical,
                                         Target target, bool is_for_genai,
                                         std::vector<Attempt>* attempts) {
  if (has_errors(canonical.findings)) return std::nullopt;
  const std::map<size_t, Dim> caches = Decoder(canonical.program).lengths_in_use(source);
  if (caches.empty()) return std::nullopt;
  target.carries_nan = false;  // That would copy each cache.
  target.rules.insert(target.rules.begin(), &own_attention_rules(is_for_genai));
  if (!is_for_genai) {
    Lowered lowered = finish(canonical, target, {}, attempts);
    return has_errors(lowered.findings) ? std::nullopt : std::optional(std::move(lowered));
  }

  // A cache counts as no longer than the mask says. One that is too short still fails its checks.
  std::unordered_map<uint32_t, Dim> in_use;
  const auto shorten_symbols = [&] {
    Builder& builder = Builder::current();
    for (const auto& [position, length] : caches) {
      const std::vector<ValueId>& given = canonical.program.graph.main().inputs;
      const auto place = std::ranges::find(given, canonical.program.inputs[position].value.value());
      const Tensor cache(builder.graph().main().inputs[place - given.begin()]);
      in_use.emplace(cache.id().index, length);
      const Atom& symbol = *cache.size(kTokenAxis).as_symbol();
      if (builder.source_of(symbol)->value)
        builder.redefine(symbol, min(builder.measure(cache, kTokenAxis), length));
    }
  };
  const auto shorten_measures = [&](const Node& node, const Args& args) -> std::optional<Tensors> {
    const auto cache =
        node.op->name == kMeasure ? in_use.find(args[0].value().index) : in_use.end();
    if (cache == in_use.end() || !args[1].dim().is(kTokenAxis)) return std::nullopt;
    return Tensors{
        minimum(measure(tensor_of(args[0]), kTokenAxis), cast(cache->second, DType::Int64))};
  };
  Lowered lowered =
      finish(canonical, target, {.before = shorten_symbols, .node = shorten_measures}, attempts);
  if (has_errors(lowered.findings) || !only_attention_reads(lowered.program, caches))
    return std::nullopt;
  return lowered;
}

}  // namespace pt2c::onnx
