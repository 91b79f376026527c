#include "sym/substitution.h"
#include <algorithm>

namespace pt2c {

Dim Substitution::of(Dim size) {
  if (size.is_static()) return size;
  Dim total = 0;
  for (const Term& term : terms_of(size)) {
    Dim part = term.coefficient;
    for (const Atom* factor : term.factors) part = part * of(*factor);
    total = total + part;
  }
  return total;
}

Shape Substitution::of(Shape shape) {
  for (Dim& size : shape) size = of(size);
  return shape;
}

Dim Substitution::of(const Atom& atom) {
  if (const auto found = known_.find(&atom); found != known_.end()) return found->second;
  const Dim size = compute(atom);
  known_.emplace(&atom, size);
  return size;
}

Dim Substitution::compute(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return replace_(atom);
  const Dim lhs = of(atom.lhs);
  const Dim rhs = of(atom.rhs);
  switch (atom.kind) {
    case Atom::Kind::FloorDiv: return lhs / rhs;
    case Atom::Kind::Mod: return lhs % rhs;
    case Atom::Kind::Min: return min(lhs, rhs);
    default: return max(lhs, rhs);
  }
}

Dim with_one_for(const std::vector<const Atom*>& symbols, Dim size) {
  if (size.is_static()) return size;
  return Substitution([&](const Atom& symbol) {
           const bool is_one = std::ranges::count(symbols, &symbol) > 0;
           return is_one ? Dim(1) : size.polynomial()->pool->sum({{1, {&symbol}}});
         })
      .of(size);
}

}  // namespace pt2c
