#include "verify/guards.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <map>
#include <variant>

#include "base/limits.h"
#include "base/scanner.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// The type of each input, by the name that export gave it. A frozen int is a size too.
using InputTypes = std::map<std::string_view, Type>;

InputTypes input_types(const Program& program) {
  InputTypes types;
  for (const Input& input : program.inputs) {
    if (input.is_weight()) continue;
    if (const ValueId id = input.value.value())
      types.emplace(program.graph[id].name, program.graph.type_of(id));
    if (input.value.is(Arg::Kind::Int)) types.emplace(input.name, Type::of_size(input.value.dim()));
  }
  return types;
}

/// Export names an input after its path: `L['pair'][1]['a b']` is `pair_1_a_b`.
std::string as_name(std::string key) {
  for (char& c : key) c = std::isalnum(c & 0xff) != 0 ? static_cast<char>(std::tolower(c)) : '_';
  return key;
}

/// Evaluates the Python that PyTorch prints for a condition. Throws an Error at anything else.
class GuardEvaluator {
 public:
  GuardEvaluator(std::string_view text, const InputTypes& inputs)
      : in_(text, "guard"), inputs_(inputs) {}

  Truth evaluate() {
    const Truth holds = as<Truth>(disjunction(1));
    if (!in_.at_end()) in_.fail("expected the end");
    return holds;
  }

 private:
  using Value = std::variant<Dim, double, Truth>;

  template <typename T>
  T as(const Value& value) const {
    if (!std::holds_alternative<T>(value)) in_.fail("expected another type");
    return std::get<T>(value);
  }

  double real(const Value& value) const {
    if (std::holds_alternative<double>(value)) return std::get<double>(value);
    if (!as<Dim>(value).is_static()) in_.fail("expected a static size");
    return static_cast<double>(as<Dim>(value).constant_term());
  }

  Dim whole(double value) const {
    if (!(std::abs(value) < 0x1p63)) in_.fail("expected a size");
    return static_cast<int64_t>(value);
  }

  /// Stays an integer where both are.
  Value apply(const Value& a, const Value& b, const auto& operation) const {
    if (std::holds_alternative<Dim>(a) && std::holds_alternative<Dim>(b))
      return operation(as<Dim>(a), as<Dim>(b));
    return operation(real(a), real(b));
  }

  Value disjunction(uint64_t depth) {
    Value total = conjunction(depth);
    while (in_.accept("or ")) total = as<Truth>(conjunction(depth)) || as<Truth>(total);
    return total;
  }

  Value conjunction(uint64_t depth) {
    Value total = comparison(depth);
    while (in_.accept("and ")) total = as<Truth>(comparison(depth)) && as<Truth>(total);
    return total;
  }

  Value comparison(uint64_t depth) {
    const Value left = sum(depth);
    const auto excess = [&] {
      const Value value = apply(left, sum(depth), std::minus());
      if (std::holds_alternative<Dim>(value)) return as<Dim>(value);
      return whole(real(value) == 0 ? 0 : real(value) / std::abs(real(value)));
    };
    if (in_.accept("==")) return excess() == 0;
    if (in_.accept("!=")) return excess() != 0;
    if (in_.accept("<=")) return excess() <= 0;
    if (in_.accept(">=")) return excess() >= 0;
    if (in_.accept("<")) return excess() < 0;
    return in_.accept(">") ? excess() > 0 : left;
  }

  Value sum(uint64_t depth) {
    Value total = term(depth);
    while (true) {
      if (in_.accept("+")) {
        total = apply(total, term(depth), std::plus());
      } else if (in_.accept("-")) {
        total = apply(total, term(depth), std::minus());
      } else {
        return total;
      }
    }
  }

  Value term(uint64_t depth) {
    Value total = factor(depth);
    while (true) {
      if (in_.accept("*")) {
        total = apply(total, factor(depth), std::multiplies());
      } else if (in_.accept("//")) {
        total = as<Dim>(total) / as<Dim>(factor(depth));
      } else if (in_.accept("%")) {
        total = as<Dim>(total) % as<Dim>(factor(depth));
      } else if (in_.accept("/")) {
        total = real(total) / real(factor(depth));
      } else {
        return total;
      }
    }
  }

  Value factor(uint64_t depth) {
    kExpressionDepthLimit.enforce(depth);
    kExpressionSizeLimit.enforce(++parts_);
    if (in_.accept("-")) return apply(Dim(0), factor(depth + 1), std::minus());
    if (in_.accept("not (")) return !as<Truth>(closed(disjunction(depth + 1)));
    if (in_.accept("(")) return closed(disjunction(depth + 1));
    if (in_.accept("L[")) return input();
    const std::string_view word = in_.word(".");
    if (in_.accept("(")) return closed(call(word, depth + 1));
    if (const auto integer = parse_integer(word)) return Dim(*integer);
    if (const auto number = parse_real(word)) return *number;
    in_.fail("expected a value");
  }

  Value closed(Value inside) {
    in_.expect(")");
    return inside;
  }

  Value call(std::string_view function, uint64_t depth) {
    Value value = sum(depth);
    if (is_one_of(function, "float torch.sym_float")) return real(value);
    if (function == "math.trunc") return whole(real(value));
    if (function == "math.floor") return whole(std::floor(real(value)));
    if (function == "math.ceil") return whole(std::ceil(real(value)));
    if (function == "abs") return max(as<Dim>(value), -as<Dim>(value));
    if (!is_one_of(function, "min max torch.sym_min torch.sym_max")) in_.fail("unknown function");
    const auto choose = function.ends_with("min") ? min : max;
    while (in_.accept(",")) value = choose(as<Dim>(value), as<Dim>(sum(depth)));
    return value;
  }

  std::string key() {
    const std::string text = in_.sees("'") ? in_.quoted('\'') : std::string(in_.word());
    in_.expect("]");
    return as_name(text);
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
    auto found = inputs_.find(argument + path);
    // A member of **kwargs is named without it.
    if (found == inputs_.end() && !path.empty()) found = inputs_.find(path.substr(1));
    if (found == inputs_.end()) in_.fail("unknown input");
    const Type& type = found->second;
    if (type.size) return *type.size;
    in_.expect(".size()[");
    const int64_t axis = parse_integer(key()).value_or(-1);
    if (axis < 0 || axis >= std::ssize(type.shape)) in_.fail("unknown axis");
    return type.shape[axis];
  }

  Scanner in_;
  const InputTypes& inputs_;
  uint64_t parts_ = 0;
};

Truth evaluate(std::string_view guard, const InputTypes& inputs) {
  try {
    return GuardEvaluator(guard, inputs).evaluate();
  } catch (const Error&) {
    return Truth::Unknown;
  }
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

std::vector<UnprovedGuard> unproved_guards(const Program& program) {
  std::vector<UnprovedGuard> unproved;
  const InputTypes inputs = program.guards.empty() ? InputTypes() : input_types(program);
  for (const std::string& guard : program.guards) {
    if (const Truth holds = evaluate(guard, inputs); !surely(holds))
      unproved.push_back({as_written(guard), holds});
  }
  return unproved;
}

}  // namespace pt2c
