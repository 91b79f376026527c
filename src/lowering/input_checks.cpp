#include "lowering/input_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "base/checked.h"
#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/ops.h"
#include "sym/substitution.h"
#include "verify/codes.h"
#include "verify/guards.h"

namespace pt2c {
namespace {

/// A number that the caller chooses: the size of an input's axis, or an int.
struct GivenSize {
  Tensor input;
  std::optional<int64_t> axis;
  /// Such as `x.shape[0]`.
  std::string name;
  /// What export took it to be.
  Dim declared;

  Tensor value() const { return axis ? measure(input, *axis) : input; }
};

struct GivenInput {
  Tensor lowered;
  std::string_view name;
  /// If it is an int.
  std::optional<Dim> size;
};

std::vector<GivenInput> given_inputs(const Program& source) {
  std::vector<GivenInput> inputs;
  for (const Input& input : source.inputs) {
    if (input.is_weight() || !input.value.value()) continue;
    inputs.push_back({Tensor(Builder::current().graph().main().inputs[inputs.size()]), input.name,
                      source.graph.type_of(input.value.value()).size});
  }
  return inputs;
}

/// Many inputs of one dynamic shape, such as a decoder's caches, share one check, since a check of
/// each size would slow every step. Returns the inputs whose sizes are still to be checked.
std::vector<GivenInput> check_many_alike(std::vector<GivenInput> inputs) {
  constexpr size_t kMany = 4;
  std::map<std::string, std::vector<GivenInput>> by_type;
  for (const GivenInput& input : inputs) {
    if (!static_sizes(input.lowered.shape()) && !is_complex(input.lowered.dtype()))
      by_type[to_string(input.lowered.type())].push_back(input);
  }
  std::unordered_set<uint32_t> checked;
  for (const auto& [type, alike] : by_type) {
    if (alike.size() < kMany) continue;
    Tensors tensors;
    for (const GivenInput& input : alike) tensors.push_back(input.lowered);
    for (const Tensor x : std::span(tensors).subspan(1)) checked.insert(x.id().index);
    check(call(kHaveOneShape, {tensors}),
          fmt::format("{} inputs from {} to {} have one shape", alike.size(), alike[0].name,
                      alike.back().name));
  }
  std::erase_if(
      inputs, [&](const GivenInput& input) { return checked.contains(input.lowered.id().index); });
  return inputs;
}

/// Leaves out static inputs, which every runtime holds to their shapes.
std::vector<GivenSize> given_sizes(const std::vector<GivenInput>& inputs) {
  std::vector<GivenSize> sizes;
  for (const auto& [lowered, name, size] : inputs) {
    if (size) sizes.push_back({lowered, {}, std::string(name), *size});
    if (static_sizes(lowered.shape())) continue;
    for (const int64_t axis : axis_range(0, lowered.rank()))
      sizes.push_back({lowered, axis, fmt::format("{}.shape[{}]", name, axis), lowered.size(axis)});
  }
  return sizes;
}

/// Export traces every size as 2 or more, and lets the program run with less.
Interval allowed_range(Dim size) {
  DimPool pool;
  Substitution allowed([&](const Atom& symbol) {
    const auto [low, high] = symbol.range;
    return pool.symbol(symbol.name, {low > 2 ? low : std::min<int64_t>(low, 0), high});
  });
  return allowed.of(size).range();
}

void check_range(const GivenSize& size) {
  const auto [low, high] = allowed_range(size.declared);
  if (low > (size.axis ? 0 : -Interval::kUnbounded))
    check(size.value() >= low, fmt::format("{} >= {}", size.name, low));
  if (high < Interval::kUnbounded)
    check(size.value() <= high, fmt::format("{} <= {}", size.name, high));
}

/// Whether this axis is where the model learns a symbol, from a form that any size fits: `s0 + 1`.
bool fits_any_size(const GivenSize& size) {
  const Atom* symbol = (size.declared - size.declared.constant_term()).as_symbol();
  const SymbolSource* solved = symbol != nullptr ? Builder::current().source_of(*symbol) : nullptr;
  if (solved == nullptr || solved->value) return false;
  const Atom* measured = (solved->expression + size.declared.constant_term()).as_symbol();
  const SymbolSource* source =
      measured != nullptr ? Builder::current().source_of(*measured) : nullptr;
  return source != nullptr && source->value == size.input.id() && source->axis == size.axis;
}

void check_dimensions(const std::vector<GivenSize>& sizes) {
  std::unordered_set<const Atom*> given_directly;
  for (const GivenSize& size : sizes) given_directly.insert(size.declared.as_symbol());
  const auto is_given_directly = [&](const Atom* symbol) {
    return given_directly.contains(symbol);
  };
  std::unordered_map<std::string, const GivenSize*> first_with;
  for (const GivenSize& size : sizes) {
    const std::string form = to_string(size.declared);
    const auto [first, is_first] = first_with.emplace(form, &size);
    if (!is_first && !size.declared.is_static()) {
      check(size.value() == first->second->value(), size.name + " == " + first->second->name);
      continue;
    }
    const bool is_symbol = size.declared.as_symbol() != nullptr;
    if (is_symbol || !std::ranges::all_of(symbols_in(size.declared), is_given_directly))
      check_range(size);
    if (!is_symbol && Builder::current().is_computable(size.declared) && !fits_any_size(size))
      check(size.value() == Tensor(size.declared), size.name + " == " + form);
  }
}

/// Python raises an error at a division by zero, where a runtime may crash.
void check_divisors(Dim size, const std::string& condition) {
  for (const Term& term : terms_of(size)) {
    for (const Atom* factor : term.factors) {
      if (factor->kind == Atom::Kind::Symbol) continue;
      check_divisors(factor->lhs, condition);
      check_divisors(factor->rhs, condition);
      if (factor->kind == Atom::Kind::FloorDiv || factor->kind == Atom::Kind::Mod)
        check(compared(factor->rhs, 0, std::not_equal_to()), condition);
    }
  }
}

Scalar compute(const GuardExpression& expression, const std::string& condition) {
  if (const auto* real = std::get_if<double>(&expression.value)) return *real;
  if (const auto* truth = std::get_if<bool>(&expression.value)) return *truth;
  if (const auto* size = std::get_if<Dim>(&expression.value)) {
    check_divisors(*size, condition);
    return *size;
  }
  const auto& [op, operands] = std::get<GuardExpression::Call>(expression.value);
  Args args;
  for (const GuardExpression& operand : operands) args.emplace_back(compute(operand, condition));
  return call(op, std::move(args));
}

void check_guard(const UnprovedGuard& guard) {
  if (!guard.expression) refuse("it is not arithmetic on the inputs' sizes that pt2c can read");
  check(compute(*guard.expression, guard.condition), guard.condition);
}

/// Runs `emit`, and makes a finding of its failure.
void attempt(const std::string& what, std::vector<Finding>& findings, const auto& emit) {
  const auto report = [&](const std::string& reason) {
    findings.push_back(
        {kUncheckableGuard,
         fmt::format("the converted model cannot check {}", what),
         nullptr,
         {reason},
         "export with static sizes, or pass --no-checks and check before each call"});
  };
  try {
    emit();
  } catch (const Refusal& refusal) {
    report(refusal.reason);
  } catch (const SizeError& error) {
    report(error.what());
  }
}

}  // namespace

void check_input_sizes(const Program& source, std::vector<Finding>& findings) {
  attempt("the sizes of its inputs", findings,
          [&] { check_dimensions(given_sizes(check_many_alike(given_inputs(source)))); });
  for (const UnprovedGuard& guard : unproved_guards(source)) {
    // A step for each keeps them in order: one may protect the arithmetic of the next.
    Builder::current().begin_step(nullptr);
    attempt("the guard " + guard.condition, findings, [&] { check_guard(guard); });
  }
}

}  // namespace pt2c
