#include "sym/dim_parser.h"

#include <cctype>

#include "base/limits.h"
#include "base/text.h"

namespace pt2c {
namespace {

class DimParser {
 public:
  DimParser(Scanner& in, DimPool& pool) : in_(in), pool_(pool) {}

  Dim sum(uint64_t depth) {
    Dim total = term(depth);
    while (true) {
      if (in_.accept("+")) {
        total = total + term(depth);
      } else if (in_.accept("- ")) {
        total = total - term(depth);
      } else {
        return total;
      }
    }
  }

 private:
  /// A `%` before a name is a value of the graph, unless it follows its operand directly.
  bool accept_modulo() { return in_.rest().starts_with('%') && in_.accept("%"); }

  Dim term(uint64_t depth) {
    Dim total = factor(depth);
    while (true) {
      if (accept_modulo()) {
        total = total % factor(depth);
      } else if (in_.accept("*")) {
        total = total * factor(depth);
      } else if (in_.accept("//")) {
        total = total / factor(depth);
      } else {
        return total;
      }
    }
  }

  Dim factor(uint64_t depth) {
    kExpressionDepthLimit.enforce(depth);
    if (in_.accept("(")) return closed(sum(depth + 1));
    const bool negative = in_.accept("-");
    const std::string_view word = in_.word();
    if (const auto integer = parse_integer((negative ? "-" : "") + std::string(word)))
      return *integer;
    const Dim value = named(word, depth);
    return negative ? -value : value;
  }

  Dim named(std::string_view word, uint64_t depth) {
    if (word.empty() && in_.sees("(")) return factor(depth + 1);
    if (word == "min" || word == "max") {
      in_.expect("(");
      const Dim first = sum(depth + 1);
      in_.expect(",");
      const Dim second = closed(sum(depth + 1));
      return word == "min" ? min(first, second) : max(first, second);
    }
    if (pool_.find_symbol(word) == nullptr) in_.fail("expected a size or a declared symbol");
    return pool_.symbol(word);
  }

  Dim closed(Dim inside) {
    in_.expect(")");
    return inside;
  }

  Scanner& in_;
  DimPool& pool_;
};

}  // namespace

Dim parse_dim(Scanner& in, DimPool& pool) { return DimParser(in, pool).sum(1); }

}  // namespace pt2c
