// Functions of singular values and eigenvalues, by one-sided Jacobi rotations in float64. The
// signs of the vectors are open, and need not be those that LAPACK picks.

#include <limits>

#include "ir/builder.h"
#include "ops/core/control.h"
#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/order.h"

namespace pt2c {
namespace {

using namespace linalg;

/// Convergence is quadratic, and takes about ten sweeps.
constexpr int64_t kMostSweeps = 60;
/// Columns count as orthogonal if the cosine between them is below this.
constexpr double kLargestCosine = 1e-14;
/// A column counts as zero if its squared length is below this, with the largest element at 1.
constexpr double kNegligibleSquare = 1e-60;

/// `u diag(values) v^T`, with the values as a row, in descending order. Where one is 0, its
/// columns of `u` and `v` need not be unit vectors.
struct Svd {
  Tensor u;
  Tensor values;
  Tensor v;
};

/// Makes each column `i` orthogonal to column `(round - i) mod n`, so that n rounds meet every
/// pair. `state` is the matrix, the product of the rotations, the round, and the last that rotated.
Tensors rotate_pairs(const Tensors& state) {
  const Tensor a = state[0];
  const Tensor round = state[2];
  const Tensor across = column_numbers(a);
  const Tensor mate = fmod(round - across + a.size(-1), a.size(-1));
  const auto of_mate = [&](Tensor x) { return index_select(x, -1, mate); };
  const Tensor own = sum(a * a, {-2}, true);
  const Tensor other = of_mate(own);
  const Tensor dot = sum(a * of_mate(a), {-2}, true);
  // Both columns of a pair must come to exactly the same decision.
  const Tensor twice_dot = dot + of_mate(dot);
  const Tensor rotates = (mate != across) & (minimum(own, other) > kNegligibleSquare) &
                         (abs(twice_dot) > sqrt(own * other) * (2 * kLargestCosine));
  const Tensor gap = other - own;
  const Tensor size = twice_dot / (abs(gap) + sqrt(gap * gap + twice_dot * twice_dot));
  const Tensor is_shorter = (gap > 0) | ((gap == 0) & (across < mate));
  const Tensor tangent = where(rotates, where(is_shorter, size, -size), 0);
  const auto rotated = [&](Tensor x) {
    return (x - of_mate(x) * tangent) / sqrt(tangent * tangent + 1);
  };
  return {rotated(a), rotated(state[1]), round + 1,
          where(any(rotates, reduced_axes(rotates, {})), round, state[3])};
}

Svd decompose(Tensor a) {
  a = cast(a, DType::Float64);
  if (surely(a.size(-2) < a.size(-1))) {
    const Svd flipped = decompose(transposed(a));
    return {flipped.v, flipped.values, flipped.u};
  }
  const Dim n = a.size(-1);
  const Dim count = min(a.size(-2), n);
  const auto zeros = [&](Dim rows) { return full(batched(a, {rows, count}), 0, a.dtype()); };
  if (a.numel().is(0)) return {zeros(a.size(-2)), zeros(1), zeros(n)};

  const Tensor scale = maximum(amax(abs(a), {-2, -1}, true), std::numeric_limits<double>::min());
  const Tensor start = full({}, 0, DType::Int64);
  const Tensors done = loop_while(
      {a / scale, identity(transposed(a), n), start, start},
      [&](const Tensors& state) { return state[2] < minimum(state[3] + (n + 1), n * kMostSweeps); },
      rotate_pairs);
  const Tensors ranked = topk(sqrt(sum(done[0] * done[0], {-2}, true)), count, -1);
  const auto in_order = [&](Tensor x) {
    return gather(x, -1, expand(ranked[1], resized(x, -1, count)));
  };
  return {in_order(done[0]) / where(ranked[0] == 0, 1, ranked[0]), ranked[0] * scale,
          in_order(done[1])};
}

/// Adding a bound on the eigenvalues to the diagonal makes them the singular values.
Svd decompose_symmetric(Tensor lower) {
  const Tensor a = mirror_lower(cast(lower, DType::Float64));
  if (a.numel().is(0)) return decompose(a);
  const Tensor shift = amax(sum(abs(a), {-1}, true), {-2}, true);
  const Svd shifted = decompose(a + identity(a, a.size(-1)) * shift);
  return {shifted.v, shifted.values - shift, shifted.v};
}

/// The values in ascending order, and the vectors.
Tensors eigh(Tensor a, std::string_view triangle) {
  const Svd parts = decompose_symmetric(triangle == "U" || triangle == "u" ? transposed(a) : a);
  const auto ascending = [&](Tensor x) {
    return cast(call("aten::flip", {x, Ints{-1}}), a.dtype());
  };
  return {ascending(squeeze(parts.values, -2)), ascending(parts.v)};
}

/// Singular vectors, with unit vectors for the values that are 0, and to a square if `is_full`.
Tensor basis(Tensor vectors, bool is_full = false) {
  const Tensors qr =
      call_many("aten::linalg_qr",
                {vectors, Builder::current().context().intern(is_full ? "complete" : "reduced")});
  // QR changes the other vectors only in sign.
  const Tensor lengths = call("aten::constant_pad_nd",
                              {diagonal_of(qr[1]), Shape{0, qr[0].size(-1) - vectors.size(-1)}, 1});
  return where(unsqueeze(lengths, -2) < 0, -qr[0], qr[0]);
}

/// `u`, the values and `v`.
Tensors svd(Tensor a, bool is_full) {
  const Svd parts = decompose(a);
  return {cast(basis(parts.u, is_full), a.dtype()), cast(squeeze(parts.values, -2), a.dtype()),
          cast(basis(parts.v, is_full), a.dtype())};
}

Tensors linalg_svd(Tensor a, bool is_full, bool with_vectors) {
  const Tensors parts = svd(a, is_full);
  const Tensor nothing = full({0}, 0, a.dtype());
  return {with_vectors ? parts[0] : nothing, parts[1],
          with_vectors ? transposed(parts[2]) : nothing};
}

/// `left diag(values) right^T`.
Tensor compose(Tensor left, Tensor values, Tensor right, DType dtype) {
  return cast(matmul(left * values, transposed(right)), dtype);
}

Tensor symmetric_root(Tensor a) {
  const Svd parts = decompose_symmetric(a);
  return compose(parts.v, sqrt(maximum(parts.values, 0)), parts.v, a.dtype());
}

Tensors polar(Tensor a) {
  const Svd parts = decompose(a);
  return {cast(matmul(basis(parts.u), transposed(parts.v)), a.dtype()),
          compose(parts.v, parts.values, parts.v, a.dtype())};
}

/// Which singular values of `a` are above both tolerances.
Tensor are_significant(Tensor values, Tensor a, MaybeTensor absolute, MaybeTensor relative) {
  const double epsilon = a.dtype() == DType::Float64 ? 0x1p-52 : 0x1p-23;
  const auto per_matrix = [](Tensor x) {
    return unsqueeze(unsqueeze(cast(x, DType::Float64), -1), -1);
  };
  const Tensor floor = per_matrix(absolute.value_or(0));
  const Tensor share = relative
                           ? per_matrix(*relative)
                           : where(floor > 0, 0, per_matrix(max(a.size(-2), a.size(-1)) * epsilon));
  return values > maximum(floor, share * slice(values, -1, 0, 1));
}

Tensor matrix_rank(Tensor a, MaybeTensor absolute, MaybeTensor relative, bool hermitian) {
  const Tensor values = decompose(hermitian ? mirror_lower(a) : a).values;
  return count_true(are_significant(values, a, absolute, relative), {-2, -1});
}

Tensor pinv(Tensor a, MaybeTensor absolute, MaybeTensor relative, bool hermitian) {
  // PyTorch lets an empty batch of Hermitian matrices be other than square.
  const Svd parts = decompose(hermitian ? mirror_lower(reshape(a, resized(a, -2, a.size(-1)))) : a);
  const Tensor inverted =
      where(are_significant(parts.values, a, absolute, relative), reciprocal(parts.values), 0);
  return reshape(compose(parts.v, inverted, parts.u, a.dtype()), transpose(a, -1, -2).shape());
}

}  // namespace

Tensor linalg::singular_values(Tensor a) {
  return cast(squeeze(decompose(a).values, -2), a.dtype());
}

void add_spectral_rules(RuleSet& rules) {
  rules.add("aten::linalg_svdvals", singular_values);
  rules.add("aten::linalg_eigvalsh",
            [](Tensor a, std::string_view triangle) { return eigh(a, triangle)[0]; });
  rules.add("aten::linalg_eigh", eigh);
  rules.add("aten::_linalg_eigh", [](Tensor a, std::string_view triangle, bool with_vectors) {
    const Tensors parts = eigh(a, triangle);
    return Tensors{parts[0], with_vectors ? parts[1] : full({0}, 0, a.dtype())};
  });
  rules.add("aten::_linalg_svd", linalg_svd);
  rules.add("aten::linalg_svd",
            [](Tensor a, bool is_full) { return linalg_svd(a, is_full, true); });
  rules.add("aten::svd", [](Tensor a, bool is_reduced, bool with_vectors) {
    const Tensors parts = svd(a, !is_reduced || !with_vectors);
    return with_vectors ? parts : Tensors{full_like(parts[0], 0), parts[1], full_like(parts[2], 0)};
  });
  rules.add("aten::linalg_matrix_sqrth", symmetric_root);
  rules.add("aten::linalg_polar", polar);
  for (const std::string_view op :
       {"aten::linalg_matrix_rank.atol_rtol_float", "aten::linalg_matrix_rank.atol_rtol_tensor"})
    rules.add(op, matrix_rank);
  for (const std::string_view op :
       {"aten::linalg_matrix_rank", "aten::linalg_matrix_rank.tol_tensor"}) {
    rules.add(op, [](Tensor a, Tensor absolute, bool hermitian) {
      return matrix_rank(a, absolute, Tensor(0), hermitian);
    });
  }
  for (const std::string_view op :
       {"aten::linalg_pinv.atol_rtol_float", "aten::linalg_pinv.atol_rtol_tensor"})
    rules.add(op, pinv);
  for (const std::string_view op : {"aten::linalg_pinv", "aten::linalg_pinv.rcond_tensor"}) {
    rules.add(op, [](Tensor a, Tensor relative, bool hermitian) {
      return pinv(a, {}, relative, hermitian);
    });
  }
  rules.add("aten::pinverse",
            [](Tensor a, Tensor relative) { return pinv(a, {}, relative, false); });
}

}  // namespace pt2c
