#include "verify/guards.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "pt2c/error.h"
#include "sym/substitution.h"
#include "verify/layout_questions.h"

namespace pt2c {
namespace {

GuardInputs inputs_of(const Program& program) {
  GuardInputs inputs;
  for (const Input& input : program.inputs) {
    if (input.is_weight()) continue;
    const ValueId id = input.value.value();
    const std::string_view name = id ? program.graph[id].name : input.name;
    inputs.names_in_order.push_back(name);
    if (id) inputs.types.emplace(name, program.graph.type_of(id));
    if (input.value.is(Arg::Kind::Int))
      inputs.types.emplace(name, Type::of_size(input.value.dim()));
  }
  return inputs;
}

/// The inputs as export traced them, with no size of a tensor below 2. Each symbol becomes its
/// least value plus one of `pool` that starts at 0, which lets intervals prove `a*b > b`.
GuardInputs as_traced(GuardInputs inputs, DimPool& pool) {
  std::set<const Atom*> of_ints;
  for (const auto& [name, type] : inputs.types) {
    for (const Atom* symbol : symbols_in(type.size.value_or(0))) of_ints.insert(symbol);
  }
  Substitution traced([&](const Atom& symbol) {
    const auto [low, high] = symbol.range;
    if (low < 0 || of_ints.contains(&symbol))
      return pool.symbol(symbol.name, {low > 2 ? low : std::min<int64_t>(low, 0), high});
    const int64_t least = std::min(std::max<int64_t>(low, 2), high);
    return least +
           pool.symbol(symbol.name, {0, high == Interval::kUnbounded ? high : high - least});
  });
  for (auto& [name, type] : inputs.types) {
    type.shape = traced.of(type.shape);
    if (type.size) type.size = traced.of(*type.size);
  }
  return inputs;
}

std::optional<GuardExpression> read(std::string_view guard, const GuardInputs& inputs) {
  try {
    return parse_guard(guard, inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_always(bool truth, const std::optional<GuardExpression>& guard) {
  const bool* known = guard ? std::get_if<bool>(&guard->value) : nullptr;
  return known != nullptr && *known == truth;
}

/// A converted model takes values, so no caller can lay them out otherwise than the example did.
bool is_about_memory(std::string_view guard) {
  return contains(guard, ".stride()[") || contains(guard, ".storage_offset()");
}

/// `L['x'].size()[0]` becomes `x.shape[0]`.
std::string as_written(std::string_view guard) {
  std::string text;
  while (!guard.empty()) {
    if (guard.starts_with("L['")) {
      text += before(guard.substr(3), "']");
      guard = after(guard, "']");
    } else if (guard.starts_with(".size()")) {
      text += ".shape";
      guard = after(guard, ")");
    } else {
      text += guard[0];
      guard.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace

bool UnprovedGuard::never_holds() const { return is_always(false, expression); }

std::vector<UnprovedGuard> unproved_guards(const Program& program) {
  if (program.guards.empty()) return {};
  DimPool scratch;
  const GuardInputs inputs = inputs_of(program);
  const GuardInputs traced = as_traced(inputs, scratch);
  std::vector<UnprovedGuard> unproved;
  for (const std::string& guard : program.guards) {
    if (is_about_memory(guard) || is_always(true, read(guard, traced))) continue;
    unproved.push_back({as_written(guard), read(guard, inputs)});
  }
  if (unproved.empty()) return {};
  const LayoutQuestions questions(program.graph);
  std::erase_if(unproved, [&](const UnprovedGuard& guard) {
    return guard.expression && questions.include(*guard.expression);
  });
  return unproved;
}

}  // namespace pt2c
