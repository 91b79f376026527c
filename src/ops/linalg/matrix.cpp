#include "ops/linalg/matrix.h"

#include "ops/core/check.h"
#include "ops/ops.h"
#include "ops/reduce/order.h"
#include "ops/reduce/steps.h"

namespace pt2c::linalg {

Tensor transposed(Tensor a) { return transpose(a, -2, -1); }
Tensor row(Tensor a, Dim index) { return narrow(a, -2, index, 1); }
Tensor column(Tensor a, Dim index) { return narrow(a, -1, index, 1); }
Tensor entry(Tensor a, Dim down, Dim across) { return row(column(a, across), down); }
Tensor row_numbers(Tensor a) { return unsqueeze(iota(a.size(-2)), 1); }
Tensor column_numbers(Tensor a) { return iota(a.size(-1)); }

Shape batched(Tensor a, const Shape& sizes) {
  Shape shape = sizes_between(a, 0, a.rank() - 2);
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return shape;
}

Tensor broadcast_batch(Tensor a, Tensor other) {
  return expand(a, broadcast_shape(a.shape(), batched(other, {1, 1})));
}

Tensor identity(Tensor a, Dim columns) {
  return expand(cast(row_numbers(a) == iota(columns), a.dtype()), resized(a, -1, columns));
}

Tensor diagonal_of(Tensor a) { return call("aten::diagonal", {a, 0, -2, -1}); }
Tensor lower_triangle(Tensor a) { return where(row_numbers(a) >= column_numbers(a), a, 0); }
Tensor upper_triangle(Tensor a) { return where(row_numbers(a) <= column_numbers(a), a, 0); }
Tensor mirror_lower(Tensor a) {
  return where(row_numbers(a) >= column_numbers(a), a, transposed(a));
}

Tensor take_rows(Tensor a, Tensor order) {
  a = broadcast_batch(a, order);
  return gather(a, -2, expand(order, a.shape()));
}

Tensor swap_rows(Tensor a, Tensor i, Tensor j) {
  const Tensor down = row_numbers(a);
  return take_rows(a, where(down == i, j, where(down == j, i, down)));
}

Tensor first_failure(Tensor failed) {
  const Tensor none = full(resized(failed, -1, 1), false, DType::Bool);
  return cast(argmax(cat({none, failed}, -1), -1), DType::Int32);
}

void check_info(Tensor info, std::string_view condition) {
  check(!any(flatten(info) != 0, {0}), condition);
}

Tensor solve_triangular(Tensor a, Tensor b, Triangle triangle, bool has_unit_diagonal) {
  const Dim n = a.size(-1);
  const Tensor down = row_numbers(a);
  const bool is_upper = triangle == Triangle::Upper;
  return iterate(n, {broadcast_batch(b, a)}, [&](Dim step, const Tensors& state) {
    const Dim k = is_upper ? n - 1 - step : step;
    const Tensor x = state[0];
    const Tensor solved = has_unit_diagonal ? row(x, k) : row(x, k) / entry(a, k, k);
    const Tensor is_open = is_upper ? down < k : down > k;
    return Tensors{where(is_open, x - column(a, k) * solved, where(down == k, solved, x))};
  })[0];
}

}  // namespace pt2c::linalg
