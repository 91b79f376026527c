// Triangular systems and the Cholesky factorisation.

#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

using namespace linalg;

Tensor substitute(Tensor a, Tensor b, bool upper, bool left, bool has_unit_diagonal) {
  if (!left)
    return transposed(substitute(transposed(a), transposed(b), !upper, true, has_unit_diagonal));
  return solve_triangular(a, b, upper ? Triangle::Upper : Triangle::Lower, has_unit_diagonal);
}

Tensors triangular_solve(Tensor b, Tensor a, bool upper, bool transposes, bool has_unit_diagonal) {
  return {
      substitute(transposes ? transposed(a) : a, b, upper != transposes, true, has_unit_diagonal),
      broadcast_batch(a, b)};
}

Tensor lower_root(Tensor a) {
  const Tensor across = column_numbers(a);
  return lower_triangle(iterate(a.size(-1), {a}, [&](Dim k, const Tensors& state) {
    const Tensor x = state[0];
    const Tensor done = column(x, k) / sqrt(entry(x, k, k));
    return Tensors{where(across > k, x - done * transposed(done), where(across == k, done, x))};
  })[0]);
}

Tensor first_bad_pivot(Tensor root, bool check_errors) {
  const Tensor info = first_failure(!(diagonal_of(root) > 0));
  if (check_errors) check_info(info, "the matrix is positive definite");
  return info;
}

Tensor cholesky(Tensor a, bool upper) {
  const Tensor root = lower_root(upper ? transposed(a) : a);
  first_bad_pivot(root, true);
  return upper ? transposed(root) : root;
}

/// LAPACK stops at the first pivot that is not positive: it stores that, and leaves the rest alone.
Tensors cholesky_with_info(Tensor a, bool upper, bool check_errors) {
  if (upper) a = transposed(a);
  const Tensor root = lower_root(a);
  const Tensor info = first_bad_pivot(root, check_errors);
  const Tensor stop = reshape(where(info == 0, a.size(-1), info - 1), batched(a, {1, 1}));
  const Tensor across = column_numbers(a);
  const Tensor done = where(across < stop, root, 0);
  const Tensor is_failed_pivot = (across == stop) & (row_numbers(a) == stop);
  const Tensor rest = where(is_failed_pivot, a - sum(done * done, {-1}, true), lower_triangle(a));
  const Tensor partial = where(across < stop, root, rest);
  return {upper ? transposed(partial) : partial, info};
}

Tensor cholesky_solve(Tensor b, Tensor root, bool upper) {
  const Tensor lower = upper ? transposed(root) : root;
  return solve_triangular(transposed(lower), solve_triangular(lower, b, Triangle::Lower),
                          Triangle::Upper);
}

}  // namespace

void add_triangular_rules(RuleSet& rules) {
  rules.add("aten::linalg_solve_triangular", substitute).also_complex();
  rules.add("aten::triangular_solve", triangular_solve).also_complex();
  rules.add("aten::linalg_cholesky", cholesky);
  rules.add("aten::linalg_cholesky_ex", cholesky_with_info);
  rules.add("aten::cholesky_solve", cholesky_solve);
  rules.alias("aten::_cholesky_solve_helper", "aten::cholesky_solve");
  rules.add("aten::cholesky_inverse", [](Tensor root, bool upper) {
    check_info(diagonal_of(root) == 0);
    return cholesky_solve(identity(root, root.size(-1)), root, upper);
  });
}

}  // namespace pt2c
