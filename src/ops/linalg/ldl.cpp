// The Bunch-Kaufman factorisation of a symmetric matrix, in LAPACK's form: D has blocks of one or
// two rows, and both pivots of a block of two are negative.

#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/order.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

using namespace linalg;

struct Pivot {
  Tensor is_pair;
  /// The row that is swapped with the block's last.
  Tensor partner;
};

Pivot choose_pivot(Tensor a, Dim k) {
  // This ratio minimises the bound on the growth of the elements.
  const double ratio = (1 + std::sqrt(17.0)) / 8;
  const Tensor down = row_numbers(a);
  const Tensor below = where(down > k, abs(column(a, k)), 0);
  const Tensor best = argmax(below, -2, true);
  const Tensor largest = amax(below, {-2}, true);
  const Tensor rival = abs(gather(a, -1, expand(best, below.shape())));
  const Tensor rival_largest = amax(where((down >= k) & (down != best), rival, 0), {-2}, true);
  const Tensor own = abs(entry(a, k, k));
  const Tensor stays =
      (own >= largest * ratio) | (own >= largest * ratio * (largest / rival_largest));
  return {(!stays) & (gather(rival, -2, best) < rival_largest * ratio), where(stays, k, best)};
}

/// `state` is what remains of the matrix, the factors, the pivots, and whether the step before has
/// taken column `k` too.
Tensors eliminate(Dim k, const Tensors& state) {
  const Tensor down = row_numbers(state[0]);
  const Tensor across = column_numbers(state[0]);
  const auto [is_pair, partner] = choose_pivot(state[0], k);
  const Tensor last = cast(is_pair, DType::Int64) + k;
  const Tensor a = swap_rows(transposed(swap_rows(state[0], last, partner)), last, partner);
  const Dim next = min(k + 1, a.size(-1) - 1);
  const Tensor u = column(a, k);
  const Tensor v = column(a, next);
  const Tensor p = row(u, k);
  const Tensor q = row(u, next);
  const Tensor r = row(v, next);
  const Tensor first = where(is_pair, (u * r - v * q) / (p * r - q * q), u / where(p == 0, 1, p));
  const Tensor second = where(is_pair, (v * p - u * q) / (p * r - q * q), 0);
  const Tensor columns =
      where(across == k, where(down > last, first, u), where(down > last, second, v));
  const Tensor is_taken = state[3];
  const Tensor is_written = (!is_taken) & (across >= k) & (across <= last);
  return {where(is_taken, state[0], a - first * transposed(u) - second * transposed(v)),
          where(is_written, columns, state[1]),
          where(is_written, where(is_pair, -partner - 1, partner + 1), state[2]),
          is_pair & !is_taken};
}

/// The factors, the pivots and LAPACK's `info`.
Tensors factor(Tensor a, bool /*hermitian*/, bool check_errors) {
  const Dim n = a.size(-1);
  const Tensors start{mirror_lower(a), a, full(batched(a, {1, n}), 0, DType::Int64),
                      full(batched(a, {1, 1}), false, DType::Bool)};
  const Tensors done = iterate(n, start, eliminate);
  const Tensor pivots = cast(squeeze(done[2], -2), DType::Int32);
  const Tensor info = first_failure((diagonal_of(done[1]) == 0) & (pivots > 0));
  if (check_errors) check_info(info);
  return {lower_triangle(done[1]), pivots, info};
}

Tensor solve(Tensor packed, Tensor pivots, Tensor b, bool /*hermitian*/) {
  const Dim n = packed.size(-1);
  const Tensor down = row_numbers(packed);
  const Tensor codes = unsqueeze(cast(pivots, DType::Int64), -1);
  const Tensor is_paired = codes < 0;
  const Tensor opens_pair = is_paired & (fmod(cumsum(cast(is_paired, DType::Int64), -2), 2) == 1);
  const Tensor mate = where(opens_pair, down + 1, where(is_paired, down - 1, down));
  const Tensor last = maximum(mate, down);
  const Tensor partner = where(mate < down, last, abs(codes) - 1);
  const auto swapped = [&](Tensor x, Dim k) { return swap_rows(x, row(last, k), row(partner, k)); };
  const Tensor lower = where(down > transposed(last), packed, 0);

  const Tensor y = iterate(n, {broadcast_batch(b, packed)}, [&](Dim k, const Tensors& state) {
    const Tensor x = swapped(state[0], k);
    return Tensors{x - column(lower, k) * row(x, k)};
  })[0];
  const Tensor own = unsqueeze(diagonal_of(packed), -1);
  const Tensor other = take_rows(own, mate);
  const Tensor shared = gather(mirror_lower(packed), -1, mate);
  const Tensor z =
      where(is_paired, (y * other - take_rows(y, mate) * shared) / (own * other - shared * shared),
            y / own);
  return iterate(n, {z}, [&](Dim step, const Tensors& state) {
    const Dim k = n - 1 - step;
    const Tensor x = state[0];
    return Tensors{swapped(where(down == k, x - sum(column(lower, k) * x, {-2}, true), x), k)};
  })[0];
}

}  // namespace

void add_ldl_rules(RuleSet& rules) {
  rules.add("aten::linalg_ldl_factor_ex", factor);
  rules.add("aten::linalg_ldl_factor", [](Tensor a, bool hermitian) {
    const Tensors parts = factor(a, hermitian, true);
    return Tensors{parts[0], parts[1]};
  });
  rules.add("aten::linalg_ldl_solve", solve);
}

}  // namespace pt2c
