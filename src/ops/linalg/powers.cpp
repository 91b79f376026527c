// Powers of matrices, the matrix exponential, and matrices of powers.

#include "ops/core/control.h"
#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

using namespace linalg;

Tensor matrix_power(Tensor a, int64_t exponent) {
  if (exponent < 0) a = call("aten::linalg_inv", {a});
  MaybeTensor result;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = result ? matmul(*result, a) : a;
    a = matmul(a, a);
  }
  return result ? *result : identity(a, a.size(-1));
}

/// Halves each matrix until its norm is at most 1, sums the Taylor series, and squares that back.
Tensor matrix_exp(Tensor given) {
  constexpr int kDegree = 18;          // 1 / 19! is below float64's precision.
  constexpr int kMostHalvings = 1024;  // Enough for any finite norm.
  require(!is_half(given.dtype()), "eager PyTorch gives NaN for it in half precision");
  if (given.numel().is(0)) return given;
  const Tensor a = cast(given, DType::Float64);
  const Tensor norm = amax(sum(abs(a), {-2}, true), {-1}, true);
  const Tensor halvings = minimum(ceil(log(maximum(norm, 1)) * M_LOG2E), kMostHalvings);
  const Tensor small = a * pow(0.5, halvings);
  const Tensor one = identity(a, a.size(-1));
  Tensor series = one;
  for (int term = kDegree; term > 0; --term) series = one + matmul(small, series) / term;
  const Tensors squared = loop_while(
      {series, halvings},
      [](const Tensors& state) { return any(state[1] > 0, reduced_axes(state[1], {})); },
      [](const Tensors& state) {
        return Tensors{where(state[1] > 0, matmul(state[0], state[0]), state[0]), state[1] - 1};
      });
  return cast(squared[0], given.dtype());
}

Tensor vander(Tensor x, std::optional<Dim> columns, bool increasing) {
  if (x.rank() == 0) x = flatten(x);
  const Tensor is_first = iota(columns.value_or(x.size(-1))) == 0;
  const Tensor powers = call("aten::cumprod", {where(is_first, 1, unsqueeze(x, -1)), -1});
  return increasing ? powers : call("aten::flip", {powers, Ints{-1}});
}

}  // namespace

void add_powers_rules(RuleSet& rules) {
  for (const std::string_view op : {"aten::linalg_matrix_power", "aten::matrix_power"})
    rules.add(op, matrix_power).also_complex();
  for (const std::string_view op : {"aten::linalg_matrix_exp", "aten::matrix_exp"})
    rules.add(op, matrix_exp);
  rules.add("aten::vander", vander).also_complex();
  rules
      .add("aten::linalg_vander",
           [](Tensor x, std::optional<Dim> columns) { return vander(x, columns, true); })
      .also_complex();
}

}  // namespace pt2c
