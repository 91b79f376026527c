#include "sym/interval.h"

#include <algorithm>

#include "base/checked.h"

namespace pt2c {
namespace {

constexpr int64_t kInfinity = Interval::kUnbounded;

bool is_infinite(int64_t bound) { return bound == kInfinity || bound <= -kInfinity; }

/// `outward` is the infinity that makes the bound looser.
int64_t add_bounds(int64_t a, int64_t b, int64_t outward) {
  if (a == outward || b == outward) return outward;
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return a < 0 ? -kInfinity : kInfinity;
  return std::max(sum, -kInfinity);
}

int64_t multiply_bounds(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product)) {
    return (a < 0) == (b < 0) ? kInfinity : -kInfinity;
  }
  return std::max(product, -kInfinity);
}

int64_t divide_bounds(int64_t a, int64_t positive) {
  return is_infinite(a) ? a : checked_floor_div(a, positive);
}

template <typename Combine>
Interval over_corners(Interval a, Interval b, Combine combine) {
  const auto [low, high] = std::minmax(
      {combine(a.min, b.min), combine(a.min, b.max), combine(a.max, b.min), combine(a.max, b.max)});
  return {low, high};
}

}  // namespace

Interval range_of(Atom::Kind kind, Interval lhs, Interval rhs) {
  if (kind == Atom::Kind::Min) return {std::min(lhs.min, rhs.min), std::min(lhs.max, rhs.max)};
  if (kind == Atom::Kind::Max) return {std::max(lhs.min, rhs.min), std::max(lhs.max, rhs.max)};
  if (rhs.min < 0 || rhs.max < 1) return {};
  rhs.min = std::max<int64_t>(rhs.min, 1);  // A run that divides by zero has no result.
  if (kind == Atom::Kind::FloorDiv) return over_corners(lhs, rhs, divide_bounds);
  const int64_t largest = is_infinite(rhs.max) ? kInfinity : rhs.max - 1;
  return {0, lhs.min >= 0 ? std::min(lhs.max, largest) : largest};
}

Interval Dim::range() const {
  const int64_t constant = std::max(constant_, -kInfinity);
  Interval total{constant, constant};
  if (is_static()) return total;
  for (const Term& term : polynomial_->terms) {
    Interval part{term.coefficient, term.coefficient};
    for (const Atom* factor : term.factors)
      part = over_corners(part, factor->range, multiply_bounds);
    total = {add_bounds(total.min, part.min, -kInfinity),
             add_bounds(total.max, part.max, kInfinity)};
  }
  return total;
}

}  // namespace pt2c
