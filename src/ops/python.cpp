// Python's own arithmetic on sizes and other scalars.

#include <functional>
#include <numeric>

#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor compute(Dim size) { return cast(Tensor(size), DType::Int64); }

Tensor compute_symbol(const Atom& symbol) {
  const SymbolSource* source = Builder::current().source_of(symbol);
  if (source == nullptr) refuse("the size " + symbol.name + " follows from no input and no result");
  if (!source->value) return compute(source->expression);
  const Tensor value(source->value);
  if (!source->axis) return cast(value, DType::Int64);
  return primitive("aten::sym_size.int", {value, *source->axis}, {DType::Int64});
}

/// Python's `%` on integers, from the remainder that has the dividend's sign.
Tensor modulo(Tensor a, Tensor b) { return fmod(fmod(a, b) + b, b); }

Tensor compute_atom(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return compute_symbol(atom);
  const Tensor a = compute(atom.lhs);
  const Tensor b = compute(atom.rhs);
  const bool is_natural = surely(atom.lhs >= 0 && atom.rhs >= 0);
  switch (atom.kind) {
    case Atom::Kind::FloorDiv: return truncated_div(is_natural ? a : a - modulo(a, b), b);
    case Atom::Kind::Mod: return is_natural ? fmod(a, b) : modulo(a, b);
    case Atom::Kind::Min: return minimum(a, b);
    default: return maximum(a, b);
  }
}

/// A size as a zero-rank int64 tensor.
Tensor compute_size(Dim size) {
  MaybeTensor total;
  for (const Term& term : terms_of(size)) {
    Tensor part = compute(term.coefficient);
    for (const Atom* factor : term.factors) part = part * compute_atom(*factor);
    total = total ? *total + part : part;
  }
  return total.value_or(compute(0));
}

/// A Python float that is exactly a quotient of sizes.
struct Fraction {
  Dim numerator;
  Dim denominator = 1;
};

/// For a size, for a number with few binary digits, and for a product of those.
std::optional<Fraction> as_fraction(Tensor x) {
  constexpr int64_t kFinest = 1024;
  x = Builder::current().as_tensor(x);
  if (const std::optional<double> value = known_value(x)) {
    const double steps = *value * kFinest;
    if (steps != std::floor(steps) || !(std::fabs(steps) <= INT32_MAX)) return std::nullopt;
    const int64_t common = std::gcd(static_cast<int64_t>(steps), kFinest);
    return Fraction{static_cast<int64_t>(steps) / common, kFinest / common};
  }
  if (const Args* size = made_by("pt2c::size", x)) return Fraction{(*size)[0].dim()};
  if (const Args* whole = made_by("aten::_to_copy", x);
      whole != nullptr && x.dtype() == DType::Float64)
    return is_integer(tensor_of((*whole)[0]).dtype()) ? as_fraction(tensor_of((*whole)[0]))
                                                      : std::nullopt;
  const Args* factors = made_by("aten::mul.Tensor", x);
  if (factors == nullptr || x.dtype() != DType::Float64) return std::nullopt;
  const auto [a, b] =
      std::pair(as_fraction(tensor_of((*factors)[0])), as_fraction(tensor_of((*factors)[1])));
  if (!a || !b) return std::nullopt;
  return Fraction{a->numerator * b->numerator, a->denominator * b->denominator};
}

/// The root in float32 is off by one at most.
Dim integer_root(Dim size) {
  const Tensor square = cast(Tensor(size), DType::Int64);
  const Tensor rough = cast(round(sqrt(cast(square, DType::Float32))), DType::Int64);
  const Dim root = to_size(rough - cast(rough * rough > square, DType::Int64));
  if (const Atom* symbol = root.as_symbol(); symbol != nullptr && size.range().max <= INT32_MAX)
    root.polynomial()->pool->narrow(*symbol, {0, std::llround(std::sqrt(size.range().max))});
  return root;
}

/// The floor of a float that follows from sizes, if integers give it. It then has bounds, and needs
/// no float64.
std::optional<Dim> floor_by_integers(Scalar x) {
  const Tensor value = Builder::current().as_tensor(x);
  std::optional<Fraction> fraction = as_fraction(value);
  const Args* quotient = made_by("aten::div.Tensor", value);
  const Args* power = made_by("aten::pow.Tensor_Tensor", value);
  const Args* root = power != nullptr && is_exactly(tensor_of((*power)[1]), 0.5)
                         ? power
                         : made_by("aten::sqrt", value);
  if (quotient != nullptr) {
    const auto a = as_fraction(tensor_of((*quotient)[0]));
    const auto b = as_fraction(tensor_of((*quotient)[1]));
    if (a && b) fraction = {a->numerator * b->denominator, a->denominator * b->numerator};
  }
  if (root != nullptr) fraction = as_fraction(tensor_of((*root)[0]));
  if (!fraction || !surely(fraction->numerator >= 0 && fraction->denominator > 0))
    return std::nullopt;
  const Dim floor = fraction->numerator / fraction->denominator;
  return root != nullptr ? integer_root(floor) : floor;
}

Scalar to_int(Scalar x) {
  if (x.type().size) return x;
  const std::optional<Dim> exact = is_floating(x.dtype()) ? floor_by_integers(x) : std::nullopt;
  return exact ? Scalar(*exact) : item(cast(x, DType::Int64));
}

Scalar python_floor(Scalar x) {
  const std::optional<Dim> exact = is_floating(x.dtype()) ? floor_by_integers(x) : std::nullopt;
  return exact ? Scalar(*exact) : to_int(floor(x));
}

Scalar to_real(Scalar x) { return item(cast(x, DType::Float64)); }

/// Python counts with bools as with ints.
Scalar operand(Scalar x) { return is_bool(x.dtype()) ? to_int(x) : x; }

Scalar floor_divide(Scalar a, Scalar b) {
  if (is_integer_or_bool(result_type({a, b}))) return to_size(a) / to_size(b);
  return item(call("aten::floor_divide", {cast(a, DType::Float64), cast(b, DType::Float64)}));
}

Scalar remainder(Scalar a, Scalar b) {
  if (is_integer_or_bool(result_type({a, b}))) return to_size(a) % to_size(b);
  return item(call("aten::remainder.Tensor", {cast(a, DType::Float64), cast(b, DType::Float64)}));
}

Scalar python_round(Scalar x, std::optional<int64_t> digits) {
  require(!digits, "Python rounds to digits in decimal, which no tensor operator does");
  return to_int(round(x));
}

Scalar shift(Scalar count) { return to_int(pow(2.0, count)); }

template <typename Compare>
void add_comparison(RuleSet& rules, std::string_view op, Compare compare) {
  rules.add(op, [compare](Scalar a, Scalar b) { return compared(a, b, compare); });
}

void add_builtins(RuleSet& rules) {
  rules.add("operator.add", [](Scalar a, Scalar b) { return operand(a) + operand(b); });
  rules.add("operator.sub", [](Scalar a, Scalar b) { return operand(a) - operand(b); });
  rules.add("operator.mul", [](Scalar a, Scalar b) { return operand(a) * operand(b); });
  rules.add("operator.truediv", [](Scalar a, Scalar b) { return a / b; });
  rules.add("operator.floordiv", floor_divide);
  rules.add("operator.mod", remainder);
  rules.add("operator.pow", pow);
  rules.add("operator.neg", [](Scalar x) { return -operand(x); });
  rules.add("operator.pos", operand);
  rules.add("operator.abs", abs);
  rules.add("operator.lshift", [](Scalar a, Scalar b) { return a * shift(b); });
  rules.add("operator.rshift", [](Scalar a, Scalar b) { return floor_divide(a, shift(b)); });
  add_comparison(rules, "operator.eq", std::equal_to());
  add_comparison(rules, "operator.ne", std::not_equal_to());
  add_comparison(rules, "operator.lt", std::less());
  add_comparison(rules, "operator.le", std::less_equal());
  add_comparison(rules, "operator.gt", std::greater());
  add_comparison(rules, "operator.ge", std::greater_equal());
  rules.alias("operator.and_", "aten::bitwise_and.Tensor");
  rules.alias("operator.or_", "aten::bitwise_or.Tensor");
  rules.alias("operator.xor", "aten::bitwise_xor.Tensor");
  rules.add("builtins.round", python_round);
  rules.add("math.ceil", [](Scalar x) { return to_int(ceil(x)); });
  rules.add("math.floor", python_floor);
  rules.add("math.trunc", to_int);
  rules.add("torch.sym_int", to_int);
  rules.add("torch.sym_float", to_real);
  rules.add("torch.sym_not", [](Scalar x) { return !x; });
  rules.add("torch.sym_ite", where);
  rules.add("torch.sym_max", maximum);
  rules.add("torch.sym_min", minimum);
  rules.add("torch._sym_sqrt", sqrt);
  rules.add("torch.sym_sqrt", sqrt);
}

}  // namespace

void add_python_rules(RuleSet& rules) {
  rules.add("pt2c::size", compute_size);
  rules.define("aten::sym_size.int", [](Tensor x, int64_t axis) { return x.size(axis); });
  rules.define("aten::sym_numel", [](Tensor x) { return x.numel(); });
  rules.define("aten::item", item);
  add_builtins(rules);
}

}  // namespace pt2c
