#include "verify/guard_parser.h"

#include <array>
#include <cctype>
#include <cmath>
#include <optional>
#include <span>

#include "base/limits.h"
#include "base/scanner.h"
#include "base/text.h"

namespace pt2c {
namespace {

using Expression = GuardExpression;

struct Spelling {
  std::string_view text;
  std::string_view op;
};

// A spelling comes before those that it starts with.
constexpr std::array<Spelling, 1> kOr{{{"or ", "operator.or_"}}};
constexpr std::array<Spelling, 1> kAnd{{{"and ", "operator.and_"}}};
constexpr std::array<Spelling, 6> kComparisons{{{"==", "operator.eq"},
                                                {"!=", "operator.ne"},
                                                {"<=", "operator.le"},
                                                {">=", "operator.ge"},
                                                {"<", "operator.lt"},
                                                {">", "operator.gt"}}};
constexpr std::array<Spelling, 1> kBitOr{{{"|", "operator.or_"}}};
constexpr std::array<Spelling, 1> kBitXor{{{"^", "operator.xor"}}};
constexpr std::array<Spelling, 1> kBitAnd{{{"&", "operator.and_"}}};
constexpr std::array<Spelling, 2> kSums{{{"+", "operator.add"}, {"-", "operator.sub"}}};
constexpr std::array<Spelling, 4> kProducts{{{"*", "operator.mul"},
                                             {"//", "operator.floordiv"},
                                             {"/", "operator.truediv"},
                                             {"%", "operator.mod"}}};
/// The infix operators, from the loosest to the tightest.
constexpr std::array<std::span<const Spelling>, 8> kLevels{
    kOr, kAnd, kComparisons, kBitOr, kBitXor, kBitAnd, kSums, kProducts};

constexpr std::array<Spelling, 13> kFunctions{{{"abs", "operator.abs"},
                                               {"float", "torch.sym_float"},
                                               {"math.ceil", "math.ceil"},
                                               {"math.floor", "math.floor"},
                                               {"math.sqrt", "torch._sym_sqrt"},
                                               {"math.trunc", "math.trunc"},
                                               {"max", "torch.sym_max"},
                                               {"min", "torch.sym_min"},
                                               {"round", "builtins.round"},
                                               {"torch._sym_sqrt", "torch._sym_sqrt"},
                                               {"torch.sym_float", "torch.sym_float"},
                                               {"torch.sym_max", "torch.sym_max"},
                                               {"torch.sym_min", "torch.sym_min"}}};

using Folded = std::optional<Expression>;

Folded decided(Truth truth) {
  return truth == Truth::Unknown ? Folded() : Expression{surely(truth)};
}

Folded decided(bool truth) { return Expression{truth}; }

template <typename Number>
Folded fold_either(std::string_view op, Number a, Number b) {
  using std::max;
  using std::min;
  if (op == "operator.add") return Expression{a + b};
  if (op == "operator.sub") return Expression{a - b};
  if (op == "operator.mul") return Expression{a * b};
  if (op == "torch.sym_min") return Expression{min(a, b)};
  if (op == "torch.sym_max") return Expression{max(a, b)};
  if (op == "operator.eq") return decided(a == b);
  if (op == "operator.ne") return decided(a != b);
  if (op == "operator.le") return decided(a <= b);
  if (op == "operator.ge") return decided(a >= b);
  if (op == "operator.lt") return decided(a < b);
  return op == "operator.gt" ? decided(a > b) : Folded();
}

std::optional<double> real_of(const Expression& x) {
  if (const auto* real = std::get_if<double>(&x.value)) return *real;
  const auto* size = std::get_if<Dim>(&x.value);
  if (size == nullptr || !size->is_static()) return std::nullopt;
  return static_cast<double>(size->constant_term());
}

Folded fold_logic(bool is_or, const Expression& a, const Expression& b) {
  if (const auto* known = std::get_if<bool>(&a.value)) return *known == is_or ? a : b;
  if (const auto* known = std::get_if<bool>(&b.value)) return *known == is_or ? b : a;
  return std::nullopt;
}

Folded fold(std::string_view op, const Expression& a, const Expression& b) {
  if (op == "operator.or_" || op == "operator.and_") return fold_logic(op == "operator.or_", a, b);
  const auto* m = std::get_if<Dim>(&a.value);
  const auto* n = std::get_if<Dim>(&b.value);
  if (m != nullptr && n != nullptr && op != "operator.truediv") {
    if (op == "operator.floordiv") return Expression{*m / *n};
    return op == "operator.mod" ? Expression{*m % *n} : fold_either(op, *m, *n);
  }
  const std::optional<double> x = real_of(a);
  const std::optional<double> y = real_of(b);
  if (!x || !y) return std::nullopt;
  return op == "operator.truediv" ? Expression{*x / *y} : fold_either(op, *x, *y);
}

Folded whole(double x) {
  return std::abs(x) < 0x1p63 ? Expression{Dim(static_cast<int64_t>(x))} : Folded();
}

Folded fold(std::string_view op, const Expression& a) {
  if (const auto* known = std::get_if<bool>(&a.value))
    return op == "torch.sym_not" ? decided(!*known) : Folded();
  if (const auto* size = std::get_if<Dim>(&a.value)) {
    if (op == "operator.abs") return Expression{max(*size, -*size)};
    if (is_one_of(op, "math.trunc math.floor math.ceil builtins.round")) return a;
  }
  const std::optional<double> x = real_of(a);
  if (!x) return std::nullopt;
  if (op == "torch.sym_float") return Expression{*x};
  if (op == "math.floor") return whole(std::floor(*x));
  if (op == "math.ceil") return whole(std::ceil(*x));
  return op == "math.trunc" ? whole(*x) : Folded();
}

template <typename... Operands>
Expression applied(std::string_view op, Operands... operands) {
  if (Folded folded = fold(op, operands...)) return std::move(*folded);
  Expression::Call call{op, {}};
  (call.operands.push_back(std::move(operands)), ...);
  return {std::move(call)};
}

/// Export names an input after its path: `L['pair'][1]['a b']` is `pair_1_a_b`.
std::string as_name(std::string key) {
  for (char& c : key) c = std::isalnum(c & 0xff) != 0 ? static_cast<char>(std::tolower(c)) : '_';
  return key;
}

class GuardParser {
 public:
  GuardParser(std::string_view text, const GuardInputs& inputs)
      : in_(text, "guard"), inputs_(inputs) {}

  Expression parse() {
    Expression guard = infix(0, 1);
    if (!in_.at_end()) in_.fail("expected the end");
    return guard;
  }

 private:
  const Spelling* accept_one_of(std::span<const Spelling> spellings) {
    for (const Spelling& spelling : spellings) {
      if (in_.accept(spelling.text)) return &spelling;
    }
    return nullptr;
  }

  Expression infix(size_t level, uint64_t depth) {
    if (level == kLevels.size()) return factor(depth);
    Expression total = infix(level + 1, depth);
    while (const Spelling* next = accept_one_of(kLevels[level])) {
      Expression right = infix(level + 1, depth);
      total = applied(next->op, std::move(total), std::move(right));
      // Python's `a < b < c` is no comparison of a comparison.
      if (kLevels[level].data() == kComparisons.data()) break;
    }
    return total;
  }

  Expression factor(uint64_t depth) {
    kExpressionDepthLimit.enforce(depth);
    kExpressionSizeLimit.enforce(++parts_);
    if (in_.accept("-")) return applied("operator.sub", Expression{Dim(0)}, factor(depth + 1));
    Expression base = operand(depth);
    return in_.accept("**") ? applied("operator.pow", std::move(base), factor(depth + 1)) : base;
  }

  Expression operand(uint64_t depth) {
    if (in_.accept("not (")) return applied("torch.sym_not", closed(infix(0, depth + 1)));
    if (in_.accept("(")) return closed(infix(0, depth + 1));
    if (in_.accept("L[")) return {input()};
    std::string word(in_.word("."));
    if (in_.accept("(")) return closed(call(word, depth + 1));
    if (word == "True" || word == "False") return {word == "True"};
    if (word == "math.inf") return {HUGE_VAL};
    if (word.ends_with('e') && (in_.sees("-") || in_.sees("+"))) word += exponent();
    if (const auto integer = parse_integer(word)) return {Dim(*integer)};
    if (const auto number = parse_real(word)) return {*number};
    in_.fail("expected a value");
  }

  std::string exponent() {
    const std::string sign = !in_.accept("+") && in_.accept("-") ? "-" : "";
    return sign + std::string(in_.word());
  }

  Expression closed(Expression inside) {
    in_.expect(")");
    return inside;
  }

  Expression call(std::string_view function, uint64_t depth) {
    for (const auto& [text, op] : kFunctions) {
      if (text != function) continue;
      Expression value = infix(0, depth);
      if (!is_one_of(op, "torch.sym_min torch.sym_max")) return applied(op, std::move(value));
      while (in_.accept(",")) {
        Expression next = infix(0, depth);
        value = applied(op, std::move(value), std::move(next));
      }
      return value;
    }
    in_.fail("unknown function");
  }

  std::string key() {
    const std::string text = in_.sees("'") ? in_.quoted('\'') : std::string(in_.word());
    in_.expect("]");
    return as_name(text);
  }

  const Type& input_at(const std::string& argument, const std::string& path) const {
    const auto& types = inputs_.types;
    if (const auto found = types.find(argument + path); found != types.end()) return found->second;
    std::string_view name = path.empty() ? "" : std::string_view(path).substr(1);
    // A strict export counts the inputs. Otherwise, a member of **kwargs is named without it.
    const int64_t position = argument == "flat_args" ? parse_integer(name).value_or(-1) : -1;
    if (position >= 0 && position < std::ssize(inputs_.names_in_order))
      name = inputs_.names_in_order[position];
    if (!types.contains(name)) in_.fail("unknown input");
    return types.at(name);
  }

  /// What follows `L[`: a path to an int, or to a tensor and then one of its sizes.
  Dim input() {
    const std::string argument = key();
    std::string path;
    while (!in_.sees(".size()[")) {
      if (in_.accept("[")) {
        path += "_" + key();
      } else if (in_.accept(".")) {
        path += "_" + as_name(std::string(in_.word()));
      } else {
        break;
      }
    }
    const Type& type = input_at(argument, path);
    if (type.size) return *type.size;
    in_.expect(".size()[");
    const int64_t axis = parse_integer(key()).value_or(-1);
    if (axis < 0 || axis >= std::ssize(type.shape)) in_.fail("unknown axis");
    return type.shape[axis];
  }

  Scanner in_;
  const GuardInputs& inputs_;
  uint64_t parts_ = 0;
};

}  // namespace

GuardExpression parse_guard(std::string_view text, const GuardInputs& inputs) {
  return GuardParser(text, inputs).parse();
}

}  // namespace pt2c
