#pragma once

#include <functional>
#include <unordered_map>

#include "sym/dim_pool.h"

namespace pt2c {

/// Rewrites sizes with each symbol replaced, and simplifies them anew.
class Substitution {
 public:
  /// `replace` is asked once about a symbol. Its answers must all belong to one pool.
  explicit Substitution(std::function<Dim(const Atom&)> replace) : replace_(std::move(replace)) {}

  Dim of(Dim size);
  Shape of(Shape shape);
  Dim of(const Atom& atom);

 private:
  Dim compute(const Atom& atom);

  std::function<Dim(const Atom&)> replace_;
  std::unordered_map<const Atom*, Dim> known_;
};

/// `size` where each of `symbols` is 1.
Dim with_one_for(const std::vector<const Atom*>& symbols, Dim size);

}  // namespace pt2c
