#include "formats/onnx/shared_cache.h"

#include <algorithm>

#include "formats/onnx/own_operators.h"
#include "ops/core/check.h"
#include "ops/ops.h"
#include "verify/guards.h"

namespace pt2c::onnx {
namespace {

constexpr size_t kTokenAxis = 2;

/// What the guards say is at most 0.
Shape never_positive(const Program& source) {
  Shape sizes;
  for (const UnprovedGuard& guard : unproved_guards(source)) {
    const auto* test =
        guard.expression ? std::get_if<GuardExpression::Call>(&guard.expression->value) : nullptr;
    if (test == nullptr || test->operands.size() != 2) continue;
    const auto* left = std::get_if<Dim>(&test->operands.front().value);
    const auto* right = std::get_if<Dim>(&test->operands.back().value);
    if (left == nullptr || right == nullptr) continue;
    if (test->op == "operator.le" || test->op == "operator.eq") sizes.push_back(*left - *right);
    if (test->op == "operator.ge" || test->op == "operator.eq") sizes.push_back(*right - *left);
  }
  return sizes;
}

/// For each input that is a cache, by its position: its length, as the guards have it follow from
/// those of the mask and of the new tokens.
std::map<size_t, Dim> lengths_in_use(const Program& source, const Graph& graph) {
  const Shape bounded = never_positive(source);
  const auto is_zero = [&](Dim size) {
    const auto has = [&](Dim wanted) {
      return std::ranges::any_of(bounded, [&](Dim each) { return each.is(wanted); });
    };
    return has(size) && has(-size);
  };
  const std::vector<ValueId>& inputs = graph.main().inputs;
  Shape tokens;
  for (const ValueId input : inputs) {
    const Shape& shape = graph.type_of(input).shape;
    if (shape.size() == 2 || shape.size() == 3) tokens.push_back(shape[1]);
  }
  constexpr size_t kMostCandidates = 8;
  tokens.resize(std::min(tokens.size(), kMostCandidates));
  std::map<size_t, Dim> lengths;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = graph.type_of(inputs[i]).shape;
    if (shape.size() != 4 || shape[kTokenAxis].as_symbol() == nullptr) continue;
    for (const Dim all : tokens) {
      for (const Dim fresh : tokens) {
        if (is_zero(all - fresh - shape[kTokenAxis])) lengths.emplace(i, all - fresh);
      }
    }
  }
  return lengths;
}

/// Whether the caches, and what they become, meet nothing that would take them for shorter.
bool only_attention_reads(const Graph& graph, const std::map<size_t, Dim>& caches) {
  std::vector<bool> is_buffer(graph.value_count());
  for (const auto& [position, length] : caches)
    is_buffer[graph.main().inputs[position].index] = true;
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
  const std::map<size_t, Dim> caches = lengths_in_use(source, canonical.program.graph);
  if (caches.empty()) return std::nullopt;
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
      const Tensor cache(builder.graph().main().inputs[position]);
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
  if (has_errors(lowered.findings) || !only_attention_reads(lowered.program.graph, caches))
    return std::nullopt;
  return lowered;
}

}  // namespace pt2c::onnx
