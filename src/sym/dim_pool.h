#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sym/dim.h"

namespace pt2c {

class DimPool;

/// A factor that polynomial arithmetic does not look into.
struct Atom {
  enum class Kind : uint8_t { Symbol, FloorDiv, Mod, Min, Max };

  Kind kind = Kind::Symbol;
  uint32_t id = 0;  ///< Counts up in order of creation, so operands come before their uses.
  Interval range;
  uint64_t parts = 1;  ///< The size of the expression when written out.
  uint64_t depth = 1;
  Dim lhs;
  Dim rhs;
  std::string name;
  /// Where a user finds a symbol, such as `image:0`. Empty for one that depends on data.
  std::string place;
};

struct Term {
  int64_t coefficient = 0;
  std::vector<const Atom*> factors;  ///< Ordered by id; a power repeats its factor.

  bool operator==(const Term&) const = default;
};

/// A sum of terms, none constant, ordered by their factors.
struct Polynomial {
  DimPool* pool = nullptr;
  std::vector<Term> terms;
};

/// Owns the expressions of one model. Dims point into it.
class DimPool {
 public:
  DimPool() = default;
  DimPool(const DimPool&) = delete;
  DimPool& operator=(const DimPool&) = delete;

  /// The symbol of this name, created with `range` if it is new.
  Dim symbol(std::string_view name, Interval range = {});
  /// A new symbol, for a size that only running the model tells.
  Dim fresh_symbol(Interval range);
  /// Records that `symbol` lies within `range` as well.
  void narrow(const Atom& symbol, Interval range);
  void set_place(const Atom& symbol, std::string place) {
    atoms_[symbol.id].place = std::move(place);
  }
  const Atom* find_symbol(std::string_view name) const;
  const std::deque<Atom>& atoms() const { return atoms_; }

  /// An operation that did not simplify.
  Dim apply(Atom::Kind kind, Dim lhs, Dim rhs);
  /// The sum of `terms`, which may be in any order, and constant or alike.
  Dim sum(std::vector<Term> terms);

 private:
  Atom& add_atom(Atom::Kind kind);

  std::deque<Atom> atoms_;
  /// For each atom's id, the ids of the operations that have it in an operand.
  std::vector<std::vector<uint32_t>> users_;
  std::deque<Polynomial> polynomials_;
  std::map<std::string, const Atom*, std::less<>> symbols_;
  std::unordered_multimap<size_t, const Atom*> operations_;
  std::unordered_multimap<size_t, const Polynomial*> sums_;
  size_t fresh_count_ = 0;
};

/// The terms of `dim`, its constant among them.
std::vector<Term> terms_of(Dim dim);

}  // namespace pt2c
