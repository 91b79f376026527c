#include "sym/dim.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/checked.h"
#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"
#include "sym/dim_pool.h"

namespace pt2c {
namespace {

DimPool& pool_of(Dim a, Dim b) { return *(a.is_static() ? b : a).polynomial()->pool; }

/// The atom in `atom + constant`, or null for any other form.
const Atom* lone_atom(Dim dim) {
  if (dim.is_static() || dim.polynomial()->terms.size() != 1) return nullptr;
  const Term& term = dim.polynomial()->terms[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0] : nullptr;
}

/// `dividend == quotient * divisor + rest`.
struct Division {
  Dim quotient;
  Dim rest;
};

std::optional<Term> divide_exactly(Term term, const Term& divisor) {
  const int64_t coefficient = checked_floor_div(term.coefficient, divisor.coefficient);
  if (checked_mul(coefficient, divisor.coefficient) != term.coefficient) return std::nullopt;
  term.coefficient = coefficient;
  for (const Atom* factor : divisor.factors) {
    const auto found = std::find(term.factors.begin(), term.factors.end(), factor);
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

/// Long division by the divisor's term of highest degree.
Division divide(Dim dividend, Dim divisor) {
  DimPool& pool = pool_of(dividend, divisor);
  const std::vector<Term> divisor_terms = terms_of(divisor);
  if (divisor_terms.empty()) throw SizeError("a size is divided by zero");
  const Term& leading = *std::max_element(
      divisor_terms.begin(), divisor_terms.end(),
      [](const Term& a, const Term& b) { return a.factors.size() < b.factors.size(); });

  constexpr int kMostRounds = 4;
  Division result{0, dividend};
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Term> quotients;
    for (const Term& term : terms_of(result.rest)) {
      if (auto quotient = divide_exactly(term, leading)) quotients.push_back(std::move(*quotient));
    }
    if (quotients.empty()) break;
    const Dim step = pool.sum(std::move(quotients));
    result = {result.quotient + step, result.rest - step * divisor};
  }
  const bool tidy = divisor_terms.size() == 1 || result.rest.is(0);
  return tidy ? result : Division{0, dividend};
}

/// `dividend // divisor` in one spelling, so that equal sizes meet as equal expressions.
Dim divide_by_positive(Dim dividend, int64_t divisor) {
  const int64_t whole = checked_floor_div(dividend.constant_term(), divisor);
  dividend = dividend - Dim(whole) * divisor;
  const Atom* inner = lone_atom(dividend);
  if (inner != nullptr && inner->kind == Atom::Kind::FloorDiv && surely(inner->rhs > 0)) {
    return whole + (inner->lhs + inner->rhs * dividend.constant_term()) / (inner->rhs * divisor);
  }
  std::vector<Term> terms = dividend.polynomial()->terms;
  int64_t common = divisor;
  for (const Term& term : terms) common = std::gcd(common, term.coefficient % divisor);
  for (Term& term : terms) term.coefficient /= common;
  DimPool& pool = pool_of(dividend, dividend);
  const Dim reduced = pool.sum(std::move(terms)) + dividend.constant_term() / common;
  return whole + pool.apply(Atom::Kind::FloorDiv, reduced, divisor / common);
}

Dim apply_commutative(Atom::Kind kind, Dim a, Dim b) {
  if (to_string(a) < to_string(b)) std::swap(a, b);
  return pool_of(a, b).apply(kind, a, b);
}

std::string operand_text(Dim dim) {
  const bool simple = dim.as_symbol() != nullptr || (dim.is_static() && dim.constant_term() >= 0);
  return simple ? to_string(dim) : "(" + to_string(dim) + ")";
}

std::string atom_text(const Atom& atom, bool alone) {
  if (atom.kind == Atom::Kind::Symbol) return atom.name;
  if (atom.kind == Atom::Kind::Min || atom.kind == Atom::Kind::Max) {
    const std::string name = atom.kind == Atom::Kind::Min ? "min(" : "max(";
    return name + to_string(atom.lhs) + ", " + to_string(atom.rhs) + ")";
  }
  const char* sign = atom.kind == Atom::Kind::Mod ? "%" : "//";
  const std::string text = operand_text(atom.lhs) + sign + operand_text(atom.rhs);
  return alone ? text : "(" + text + ")";
}

void collect_symbols(Dim dim, std::vector<const Atom*>& found) {
  if (dim.is_static()) return;
  for (const Term& term : dim.polynomial()->terms) {
    for (const Atom* factor : term.factors) {
      if (factor->kind != Atom::Kind::Symbol) {
        collect_symbols(factor->lhs, found);
        collect_symbols(factor->rhs, found);
      } else if (std::find(found.begin(), found.end(), factor) == found.end()) {
        found.push_back(factor);
      }
    }
  }
}

}  // namespace

size_t Dim::hash() const {
  return hash_combine(std::hash<const Polynomial*>()(polynomial_), static_cast<size_t>(constant_));
}

const Atom* Dim::as_symbol() const {
  const Atom* atom = constant_ == 0 ? lone_atom(*this) : nullptr;
  return atom != nullptr && atom->kind == Atom::Kind::Symbol ? atom : nullptr;
}

Dim operator+(Dim a, Dim b) {
  const int64_t constant = checked_add(a.constant_term(), b.constant_term());
  if (a.is_static() || b.is_static()) return {constant, (a.is_static() ? b : a).polynomial()};
  std::vector<Term> terms = a.polynomial()->terms;
  terms.insert(terms.end(), b.polynomial()->terms.begin(), b.polynomial()->terms.end());
  return {constant, pool_of(a, b).sum(std::move(terms)).polynomial()};
}

Dim operator-(Dim a) { return a * -1; }

Dim operator-(Dim a, Dim b) {
  return a.polynomial() == b.polynomial() ? a.constant_term() + -Dim(b.constant_term()) : a + -b;
}

Dim operator*(Dim a, Dim b) {
  if (a.is_static() && b.is_static()) return checked_mul(a.constant_term(), b.constant_term());
  if (a.is(1) || b.is(1)) return a.is(1) ? b : a;
  const std::vector<Term> left = terms_of(a);
  const std::vector<Term> right = terms_of(b);
  kExpressionSizeLimit.enforce(left.size() * right.size());
  std::vector<Term> terms;
  for (const Term& x : left) {
    for (const Term& y : right) {
      Term& term = terms.emplace_back(Term{checked_mul(x.coefficient, y.coefficient), x.factors});
      term.factors.insert(term.factors.end(), y.factors.begin(), y.factors.end());
    }
  }
  return pool_of(a, b).sum(std::move(terms));
}

Dim operator/(Dim a, Dim b) {
  if (a.is_static() && b.is_static())
    return checked_floor_div(a.constant_term(), b.constant_term());
  if (b.is(1)) return a;
  if (surely(b < 0)) return -a / -b;
  const auto [quotient, rest] = divide(a, b);
  if (rest.is(0) || surely(rest >= 0 && rest < b)) return quotient;
  if (!b.is_static()) return quotient + pool_of(a, b).apply(Atom::Kind::FloorDiv, rest, b);
  return quotient + (rest.is_static() ? rest / b : divide_by_positive(rest, b.constant_term()));
}

Dim operator%(Dim a, Dim b) {
  if (a.is_static() && b.is_static()) return a - a / b * b;
  const Dim rest = divide(a, b).rest;
  if (rest.is(0) || surely(rest >= 0 && rest < b)) return rest;
  if (rest.is_static() && b.is_static()) return rest % b;
  return pool_of(a, b).apply(Atom::Kind::Mod, rest, b);
}

Dim ceil_div(Dim a, Dim b) { return surely(b > 0) ? (a - 1) / b + 1 : -(-a / b); }

Dim min(Dim a, Dim b) {
  if (surely(a <= b)) return a;
  return surely(b <= a) ? b : apply_commutative(Atom::Kind::Min, a, b);
}

Dim max(Dim a, Dim b) {
  if (surely(a >= b)) return a;
  return surely(b >= a) ? b : apply_commutative(Atom::Kind::Max, a, b);
}

Truth operator<=(Dim a, Dim b) {
  if (a.polynomial() == b.polynomial()) {
    return a.constant_term() <= b.constant_term() ? Truth::Yes : Truth::No;
  }
  // Tried first because the difference overflows for a slice's "to the end", INT64_MAX.
  if (b.is(INT64_MAX) || a.is(INT64_MIN) || a.is(-INT64_MAX)) return Truth::Yes;
  if (a.is(INT64_MAX) || b.is(INT64_MIN) || b.is(-INT64_MAX)) return Truth::No;
  const Interval slack = (b - a).range();
  if (slack.min >= 0) return Truth::Yes;
  return slack.max < 0 ? Truth::No : Truth::Unknown;
}

Truth operator>=(Dim a, Dim b) { return b <= a; }
Truth operator<(Dim a, Dim b) { return !(b <= a); }
Truth operator>(Dim a, Dim b) { return !(a <= b); }
Truth operator==(Dim a, Dim b) { return a <= b && b <= a; }
Truth operator!=(Dim a, Dim b) { return !(a == b); }

std::string to_string(Dim dim) {
  if (dim.is_static()) return std::to_string(dim.constant_term());
  std::string text;
  for (const Term& term : terms_of(dim)) {
    const bool negative = term.coefficient < 0;
    const std::string magnitude = std::to_string(term.coefficient).substr(negative ? 1 : 0);
    std::vector<std::string> factors;
    if (magnitude != "1" || term.factors.empty()) factors.push_back(magnitude);
    const bool alone = factors.size() + term.factors.size() == 1 && !(negative && text.empty());
    for (const Atom* factor : term.factors) factors.push_back(atom_text(*factor, alone));
    if (!text.empty()) text += negative ? " - " : " + ";
    if (text.empty() && negative) text += "-";
    text += join(factors, "*");
  }
  return text;
}

std::vector<const Atom*> symbols_in(Dim dim) {
  std::vector<const Atom*> found;
  collect_symbols(dim, found);
  return found;
}

Dim product(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies<>());
}

bool same(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](Dim x, Dim y) { return x.is(y); });
}

Shape to_shape(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

std::optional<Ints> static_sizes(const Shape& shape) {
  Ints sizes;
  for (const Dim dim : shape) {
    if (!dim.is_static()) return std::nullopt;
    sizes.push_back(dim.constant_term());
  }
  return sizes;
}

Shape contiguous_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) {
    strides[i - 1] = strides[i] * (shape[i].is(0) ? 1 : shape[i]);
  }
  return strides;
}

std::string to_string(const Shape& shape) {
  return "[" + join(shape, ", ", [](Dim dim) { return to_string(dim); }) + "]";
}

}  // namespace pt2c
