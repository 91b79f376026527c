#include "sym/dim_pool.h"

#include <algorithm>
#include <set>

#include "base/checked.h"
#include "base/ids.h"
#include "base/limits.h"
#include "sym/interval.h"

namespace pt2c {
namespace {

bool created_before(const Atom* a, const Atom* b) { return a->id < b->id; }

bool factors_before(const Term& a, const Term& b) {
  return std::lexicographical_compare(a.factors.begin(), a.factors.end(), b.factors.begin(),
                                      b.factors.end(), created_before);
}

std::vector<Term> collect_alike(std::vector<Term> terms) {
  for (Term& term : terms) std::sort(term.factors.begin(), term.factors.end(), created_before);
  std::sort(terms.begin(), terms.end(), factors_before);
  std::vector<Term> collected;
  for (Term& term : terms) {
    if (!collected.empty() && collected.back().factors == term.factors) {
      collected.back().coefficient = checked_add(collected.back().coefficient, term.coefficient);
    } else {
      collected.push_back(std::move(term));
    }
  }
  std::erase_if(collected, [](const Term& term) { return term.coefficient == 0; });
  return collected;
}

}  // namespace

std::vector<Term> terms_of(Dim dim) {
  std::vector<Term> terms;
  if (!dim.is_static()) terms = dim.polynomial()->terms;
  if (dim.constant_term() != 0) terms.push_back({dim.constant_term(), {}});
  return terms;
}

Atom& DimPool::add_atom(Atom::Kind kind) {
  users_.emplace_back();
  Atom& atom = atoms_.emplace_back();
  atom.kind = kind;
  atom.id = static_cast<uint32_t>(atoms_.size() - 1);
  return atom;
}

const Atom* DimPool::find_symbol(std::string_view name) const {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : found->second;
}

Dim DimPool::symbol(std::string_view name, Interval range) {
  const Atom* found = find_symbol(name);
  if (found == nullptr) {
    kSymbolNameLimit.enforce(name.size());
    Atom& atom = add_atom(Atom::Kind::Symbol);
    atom.name = name;
    atom.range = range;
    found = symbols_[atom.name] = &atom;
  }
  return sum({{1, {found}}});
}

Dim DimPool::fresh_symbol(Interval range) {
  std::string name;
  do {
    name = "n" + std::to_string(fresh_count_++);
  } while (symbols_.contains(name));
  return symbol(name, range);
}

void DimPool::narrow(const Atom& symbol, Interval range) {
  const Interval both{std::max(symbol.range.min, range.min), std::min(symbol.range.max, range.max)};
  if (both.min > both.max) return;
  if (both.min == symbol.range.min && both.max == symbol.range.max) return;
  atoms_[symbol.id].range = both;
  // In order of id, so that each operation is visited once, after its operands.
  std::set<uint32_t> stale(users_[symbol.id].begin(), users_[symbol.id].end());
  while (!stale.empty()) {
    Atom& user = atoms_[*stale.begin()];
    stale.erase(stale.begin());
    user.range = range_of(user.kind, user.lhs.range(), user.rhs.range());
    stale.insert(users_[user.id].begin(), users_[user.id].end());
  }
}

Dim DimPool::apply(Atom::Kind kind, Dim lhs, Dim rhs) {
  const size_t hash = hash_combine(hash_combine(lhs.hash(), rhs.hash()), static_cast<size_t>(kind));
  for (auto [at, end] = operations_.equal_range(hash); at != end; ++at) {
    const Atom* known = at->second;
    if (known->kind == kind && known->lhs.is(lhs) && known->rhs.is(rhs)) return sum({{1, {known}}});
  }
  Atom& atom = add_atom(kind);
  atom.lhs = lhs;
  atom.rhs = rhs;
  atom.range = range_of(kind, lhs.range(), rhs.range());
  for (const Dim operand : {lhs, rhs}) {
    for (const Term& term : terms_of(operand)) {
      for (const Atom* factor : term.factors) {
        users_[factor->id].push_back(atom.id);
        atom.parts += factor->parts;
        atom.depth = std::max(atom.depth, factor->depth + 1);
      }
    }
  }
  kExpressionDepthLimit.enforce(atom.depth);
  operations_.emplace(hash, &atom);
  return sum({{1, {&atom}}});
}

Dim DimPool::sum(std::vector<Term> terms) {
  terms = collect_alike(std::move(terms));
  int64_t constant = 0;
  if (!terms.empty() && terms.front().factors.empty()) {
    constant = terms.front().coefficient;
    terms.erase(terms.begin());
  }
  if (terms.empty()) return constant;

  size_t hash = 0;
  uint64_t parts = 0;
  for (const Term& term : terms) {
    hash = hash_combine(hash, static_cast<size_t>(term.coefficient));
    for (const Atom* factor : term.factors) {
      hash = hash_combine(hash, factor->id);
      parts += factor->parts;
    }
  }
  kExpressionSizeLimit.enforce(parts);
  for (auto [at, end] = sums_.equal_range(hash); at != end; ++at) {
    if (at->second->terms == terms) return {constant, at->second};
  }
  polynomials_.push_back({this, std::move(terms)});
  sums_.emplace(hash, &polynomials_.back());
  return {constant, &polynomials_.back()};
}

}  // namespace pt2c
