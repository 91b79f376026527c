// Norms of matrices, and condition numbers. An order is a number, "fro" or "nuc".

#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

using namespace linalg;

bool is_spectral(const Arg& order) { return std::fabs(order.real()) == 2; }

/// Over the last two axes.
Tensor norm_of(Tensor a, const Arg& order) {
  require(!order.value(), "the order must be a constant");
  if (order.text() == "fro" || a.numel().is(0))
    return call("aten::linalg_vector_norm", {a, 2, Ints{-2, -1}});
  const auto extreme = order.real() > 0 ? amax : amin;
  if (order.text() == "nuc" || is_spectral(order)) {
    require(!is_complex(a.dtype()), "singular values of complex matrices are not supported");
    return (is_spectral(order) ? extreme : sum)(singular_values(a), {-1}, false);
  }
  return extreme(sum(abs(a), {std::isinf(order.real()) ? -1 : -2}), {-1}, false);
}

Tensor matrix_norm(Tensor x, const Arg& order, const Ints& axes, bool keep_axes, MaybeDType dtype) {
  require(axes.size() == 2, "a matrix has two axes");
  Ints moved = other_axes(x, axes);
  moved.insert(moved.end(), axes.begin(), axes.end());
  return reshape(norm_of(permute(cast(x, dtype), moved), order), reduced_shape(x, axes, keep_axes));
}

Tensor norm(Tensor x, const Arg& order, const MaybeAxes& dim, bool keep_axes, MaybeDType dtype) {
  const Ints axes = dim.value_or(axis_range(0, x.rank()));
  if (!order.is_none() && axes.size() == 2) return matrix_norm(x, order, axes, keep_axes, dtype);
  return call("aten::linalg_vector_norm",
              {x, order.is_none() ? Arg(2) : order, dim, keep_axes, dtype});
}

Tensor condition_number(Tensor a, const Arg& given) {
  if (a.numel().is(0)) return full(batched(a, {}), 0, a.dtype());
  const Arg order = given.is_none() ? Arg(2) : given;
  if (is_spectral(order)) return norm_of(a, order) / norm_of(a, -order.real());
  const Tensors inverted = call_many("aten::linalg_inv_ex", {a});
  const Tensor y = norm_of(a, order) * norm_of(inverted[0], order);
  return where((inverted[1] > 0) | isnan(y), INFINITY, y);
}

}  // namespace

void add_matrix_norm_rules(RuleSet& rules) {
  for (const std::string_view op : {"aten::linalg_matrix_norm", "aten::linalg_matrix_norm.str_ord"})
    rules.add(op, matrix_norm).also_complex();
  for (const std::string_view op : {"aten::linalg_norm", "aten::linalg_norm.ord_str"})
    rules.add(op, norm).also_complex();
  rules.add("aten::nuclear_norm", [](Tensor a, bool keep) {
    return matrix_norm(a, "nuc", {-2, -1}, keep, {});
  });
  rules.add("aten::nuclear_norm.dim", [](Tensor x, const Ints& axes, bool keep) {
    return matrix_norm(x, "nuc", axes, keep, {});
  });
  for (const std::string_view op : {"aten::linalg_cond", "aten::linalg_cond.p_str"})
    rules.add(op, condition_number);
}

}  // namespace pt2c
