// Gaussian elimination with partial pivoting, and what follows from it.

#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/order.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

using namespace linalg;

/// In LAPACK's form: L lies below the diagonal of `packed`, and U on and above it. Step k swapped
/// row k with row `pivots[k] - 1`.
struct Factors {
  Tensor packed;
  Tensor pivots;
};

Factors factor(Tensor a, bool pivoting = true) {
  require(pivoting, "PyTorch has no LU factorisation without pivoting on the CPU");
  const Dim steps = min(a.size(-2), a.size(-1));
  const Tensor down = row_numbers(a);
  const Tensor across = column_numbers(a);
  const Tensors start{a, full(batched(a, {steps}), 0, DType::Int64)};
  const Tensors done = iterate(steps, start, [&](Dim k, const Tensors& state) {
    const Tensor best = argmax(where(down >= k, abs(column(state[0], k)), -1), -2, true);
    const Tensor x = swap_rows(state[0], k, best);
    const Tensor pivot = entry(x, k, k);
    const Tensor ratios = column(x, k) / where(pivot == 0, 1, pivot);
    const Tensor eliminated = where(across == k, ratios, x - ratios * row(x, k));
    return Tensors{where((down > k) & (across >= k), eliminated, x),
                   where(iota(steps) == k, squeeze(best, -1), state[1])};
  });
  return {done[0], cast(done[1] + 1, DType::Int32)};
}

/// LAPACK's `info`.
Tensor first_zero_pivot(const Factors& lu, bool check_errors) {
  const Tensor info = first_failure(diagonal_of(lu.packed) == 0);
  if (check_errors) check_info(info);
  return info;
}

Tensors factor_with_info(Tensor a, bool pivoting, bool check_errors) {
  const Factors lu = factor(a, pivoting);
  return {lu.packed, lu.pivots, first_zero_pivot(lu, check_errors)};
}

/// For each row of L U, the row of the original matrix that it equals.
Tensor row_order(const Factors& lu) {
  const Tensor partners = unsqueeze(cast(lu.pivots, DType::Int64) - 1, -1);
  const Tensor start = broadcast_batch(row_numbers(lu.packed), partners);
  return iterate(partners.size(-2), {start}, [&](Dim k, const Tensors& order) {
    return Tensors{swap_rows(order[0], k, row(partners, k))};
  })[0];
}

Tensor solve_factored(const Factors& lu, Tensor b, bool left = true, bool adjoint = false) {
  if (!left) return transposed(solve_factored(lu, transposed(b), true, !adjoint));
  if (!adjoint) {
    const Tensor y =
        solve_triangular(lu.packed, take_rows(b, row_order(lu)), Triangle::Lower, true);
    return solve_triangular(lu.packed, y, Triangle::Upper);
  }
  const Tensor y = solve_triangular(transposed(lu.packed), b, Triangle::Lower);
  return take_rows(solve_triangular(transposed(lu.packed), y, Triangle::Upper, true),
                   sort(row_order(lu), -2)[1]);
}

Tensors unpack(Tensor packed, Tensor pivots, bool with_data = true, bool with_pivots = true) {
  const Dim steps = min(packed.size(-2), packed.size(-1));
  Tensors parts(3, full({0}, 0, packed.dtype()));
  if (with_pivots)
    parts[0] = cast(row_numbers(packed) == transposed(row_order({packed, pivots})), packed.dtype());
  if (with_data) {
    const Tensor left = narrow(packed, -1, 0, steps);
    parts[1] = where(row_numbers(left) == column_numbers(left), 1, lower_triangle(left));
    parts[2] = upper_triangle(narrow(packed, -2, 0, steps));
  }
  return parts;
}

/// The solution, the factors, the pivots and LAPACK's `info`.
Tensors solve(Tensor a, Tensor b, bool left = true, bool check_errors = true) {
  const Factors lu = factor(a);
  const bool is_vector = b.rank() == 1 || same(b.shape(), sizes_between(a, 0, a.rank() - 1));
  const Tensor x = solve_factored(lu, is_vector ? unsqueeze(b, -1) : b, left);
  return {is_vector ? squeeze(x, -1) : x, lu.packed, lu.pivots, first_zero_pivot(lu, check_errors)};
}

Tensors invert(Tensor a, bool check_errors = true) {
  const Factors lu = factor(a);
  return {solve_factored(lu, identity(a, a.size(-1))), first_zero_pivot(lu, check_errors)};
}

/// Numbers whose product is the determinant: each swap of rows changes a sign.
Tensor signed_diagonal(const Factors& lu) {
  const Tensor diagonal = diagonal_of(lu.packed);
  return where(lu.pivots == iota(diagonal.size(-1), 1), diagonal, -diagonal);
}

Tensors determinant(Tensor a) {
  const Factors lu = factor(a);
  return {call("aten::prod.dim_int", {signed_diagonal(lu), -1}), lu.packed, lu.pivots};
}

/// The sign, the logarithm of the magnitude, the factors and the pivots.
Tensors log_determinant(Tensor a) {
  const Factors lu = factor(a);
  const Tensor diagonal = signed_diagonal(lu);
  const Tensor sign = call("aten::prod.dim_int", {call("aten::sign", {diagonal}), -1});
  return {sign, sum(log(abs(diagonal)), {-1}), lu.packed, lu.pivots};
}

Tensor logdet(Tensor a) {
  const Tensors parts = log_determinant(a);
  return where(parts[0] < 0, NAN, parts[1]);
}

Tensor tensorinv(Tensor a, int64_t split_at) {
  const Shape front = sizes_between(a, 0, split_at);
  Shape shape = sizes_between(a, split_at, a.rank());
  shape.insert(shape.end(), front.begin(), front.end());
  return reshape(invert(reshape(a, {product(front), product(front)}))[0], shape);
}

Tensor tensorsolve(Tensor a, Tensor b, const MaybeAxes& moved_last) {
  if (moved_last) {
    Ints order = other_axes(a, *moved_last);
    order.insert(order.end(), moved_last->begin(), moved_last->end());
    a = permute(a, order);
  }
  const Tensor x = solve(reshape(a, {b.numel(), b.numel()}), flatten(b))[0];
  return reshape(x, sizes_between(a, b.rank(), a.rank()));
}

}  // namespace

void add_lu_rules(RuleSet& rules) {
  rules.add("aten::linalg_lu_factor", [](Tensor a, bool pivoting) {
    const Tensors parts = factor_with_info(a, pivoting, true);
    return Tensors{parts[0], parts[1]};
  });
  rules.add("aten::linalg_lu_factor_ex", factor_with_info);
  // PyTorch ignores this one's flag.
  rules.add("aten::_lu_with_info", [](Tensor a, bool pivoting, bool /*check_errors*/) {
    return factor_with_info(a, pivoting, false);
  });
  rules.add("aten::linalg_lu", [](Tensor a, bool pivoting) {
    const Factors lu = factor(a, pivoting);
    return unpack(lu.packed, lu.pivots);
  });
  rules.add("aten::lu_unpack", unpack);
  rules.add("aten::linalg_lu_solve",
            [](Tensor packed, Tensor pivots, Tensor b, bool left, bool adjoint) {
              return solve_factored({packed, pivots}, b, left, adjoint);
            });
  rules.add("aten::lu_solve", [](Tensor b, Tensor packed, Tensor pivots) {
    return solve_factored({packed, pivots}, b);
  });

  rules.add("aten::_linalg_solve_ex", solve);
  rules.add("aten::linalg_solve_ex", [](Tensor a, Tensor b, bool left, bool check_errors) {
    const Tensors parts = solve(a, b, left, check_errors);
    return Tensors{parts.front(), parts.back()};
  });
  rules.add("aten::linalg_solve",
            [](Tensor a, Tensor b, bool left) { return solve(a, b, left)[0]; });
  rules.add("aten::linalg_inv_ex", invert);
  rules.add("aten::linalg_inv", [](Tensor a) { return invert(a)[0]; });
  rules.alias("aten::inverse", "aten::linalg_inv");
  rules.add("aten::linalg_tensorinv", tensorinv);
  rules.add("aten::linalg_tensorsolve", tensorsolve);
  rules.add("aten::_linalg_check_errors", [](Tensor info, std::string_view name, bool) {
    check_info(info, std::string(name) + " succeeds");
    return Tensors{};
  });

  rules.add("aten::_linalg_det", determinant);
  rules.add("aten::linalg_det", [](Tensor a) { return determinant(a)[0]; });
  rules.alias("aten::det", "aten::linalg_det");
  rules.add("aten::_linalg_slogdet", log_determinant);
  rules.add("aten::linalg_slogdet", [](Tensor a) {
    const Tensors parts = log_determinant(a);
    return Tensors{parts[0], parts[1]};
  });
  rules.alias("aten::slogdet", "aten::linalg_slogdet");
  rules.add("aten::logdet", logdet);
}

}  // namespace pt2c
