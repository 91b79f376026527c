#include "sym/sympy.h"

#include <fmt/core.h>

#include <functional>
#include <numeric>
#include <span>

#include "base/limits.h"
#include "base/scanner.h"
#include "base/text.h"

namespace pt2c {
namespace {

/// FNV-1a: the same on every platform, since the names that it makes reach the output.
uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

std::optional<Dim> power(Dim base, Dim exponent) {
  constexpr int64_t kLargestExponent = 16;
  if (!exponent.is_static() || possibly(exponent < 0 || exponent > kLargestExponent)) return {};
  return product(Shape(static_cast<size_t>(exponent.constant_term()), base));
}

/// Every partial result is interned, so going from left to right would take quadratic memory.
Dim combine_in_halves(std::span<const Dim> args, Dim (*combine)(Dim, Dim)) {
  if (args.size() == 1) return args[0];
  const Dim left = combine_in_halves(args.first(args.size() / 2), combine);
  return combine(left, combine_in_halves(args.subspan(args.size() / 2), combine));
}

std::optional<Dim> compute(std::string_view function, const Shape& args) {
  if (args.empty()) return std::nullopt;
  const auto fold = [&](Dim (*combine)(Dim, Dim)) {
    return std::accumulate(args.begin() + 1, args.end(), args[0], combine);
  };
  if (function == "Add") return combine_in_halves(args, operator+);
  if (function == "Mul") return combine_in_halves(args, operator*);
  if (function == "Min") return fold(min);
  if (function == "Max") return fold(max);
  if (args.size() == 1 && function == "Identity") return args[0];
  if (args.size() == 1 && function == "Abs") return max(args[0], -args[0]);
  if (args.size() != 2) return std::nullopt;
  if (is_one_of(function, "FloorDiv CleanDiv")) return args[0] / args[1];
  if (is_one_of(function, "Mod PythonMod")) return args[0] % args[1];
  if (function == "CeilDiv") return ceil_div(args[0], args[1]);
  if (is_one_of(function, "Pow PowByNatural")) return power(args[0], args[1]);
  return std::nullopt;
}

class SympyParser {
 public:
  SympyParser(std::string_view text, DimPool& pool) : in_(text, "size expression"), pool_(pool) {}

  Dim parse() {
    const std::string_view text = in_.rest();
    const std::optional<Dim> dim = expression(1);
    if (!in_.at_end()) in_.fail("expected the end");
    return dim ? *dim : opaque(text);
  }

 private:
  /// Empty for what is not an integer.
  using Value = std::optional<Dim>;

  static Value apply(std::string_view function, const std::vector<Value>& args) {
    Shape integers;
    for (const Value& arg : args) {
      if (!arg) return std::nullopt;
      integers.push_back(*arg);
    }
    return compute(function, integers);
  }

  /// PyTorch saves nested calls, and ExecuTorch infix text such as `2*s0**2 - (s1//2)`.
  Value expression(uint64_t depth) {
    std::vector<Value> terms{term(depth)};
    while (true) {
      if (in_.accept("+")) {
        terms.push_back(term(depth));
      } else if (in_.accept("-")) {
        terms.push_back(apply("Mul", {-1, term(depth)}));
      } else {
        return apply("Add", terms);
      }
    }
  }

  Value term(uint64_t depth) {
    Value total = factor(depth);
    while (true) {
      if (in_.accept("*")) {
        total = apply("Mul", {total, factor(depth)});
      } else if (in_.accept("//")) {
        total = apply("FloorDiv", {total, factor(depth)});
      } else if (in_.accept("/")) {
        total = apply("TrueDiv", {total, factor(depth)});
      } else {
        return total;
      }
    }
  }

  Value factor(uint64_t depth) {
    kExpressionDepthLimit.enforce(depth);
    kExpressionSizeLimit.enforce(++parts_);
    if (in_.accept("-")) return apply("Mul", {-1, factor(depth + 1)});
    const Value base = operand(depth);
    return in_.accept("**") ? apply("Pow", {base, factor(depth + 1)}) : base;
  }

  Value operand(uint64_t depth) {
    if (in_.accept("(")) {
      const Value inside = expression(depth + 1);
      in_.expect(")");
      return inside;
    }
    const std::string_view from = trim(in_.rest());
    const std::string_view function = in_.word("-.");
    if (!in_.accept("(")) return leaf(function);
    if (function == "Integer") return leaf(in_.until_closing('(', ')'));
    if (function == "Symbol") return symbol();
    if (is_one_of(function,
                  "Add Mul Min Max Identity Abs FloorDiv CleanDiv Mod PythonMod CeilDiv "
                  "Pow PowByNatural")) {
      return operation(function, depth);
    }
    in_.until_closing('(', ')');
    if (!function.ends_with("ToInt")) return std::nullopt;
    return opaque({from.data(), in_.rest().data()});
  }

  std::optional<Dim> operation(std::string_view function, uint64_t depth) {
    std::vector<Value> args;
    in_.list_until(")", [&] { args.push_back(expression(depth + 1)); });
    return apply(function, args);
  }

  std::optional<Dim> symbol() {
    const std::string name = in_.quoted('\'');
    const std::string_view assumptions = in_.until_closing('(', ')');
    if (!contains(assumptions, "integer=True")) return std::nullopt;
    // "Positive" sizes may be 0 as well. Symbols with a recorded range exist already.
    const bool is_size = contains(assumptions, "positive=True");
    return pool_.symbol(name, is_size ? Interval{.min = 0} : Interval{});
  }

  std::optional<Dim> leaf(std::string_view word) {
    if (word.empty()) in_.fail("expected a value");
    if (const auto integer = parse_integer(word)) return *integer;
    if (pool_.find_symbol(word) != nullptr) return pool_.symbol(word);
    return std::nullopt;
  }

  Dim opaque(std::string_view text) {
    return pool_.symbol(fmt::format("size_{:016x}", stable_hash(text)));
  }

  Scanner in_;
  DimPool& pool_;
  uint64_t parts_ = 0;
};

}  // namespace

Dim parse_sympy(std::string_view text, DimPool& pool) { return SympyParser(text, pool).parse(); }

}  // namespace pt2c
