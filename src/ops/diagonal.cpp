// Diagonals and triangles of matrices.

#include "ops/ops.h"

namespace pt2c {
namespace {

/// For each element of a matrix, which diagonal it lies on: 0 is the main one, and 1 is above it.
Tensor diagonal_numbers(Dim rows, Dim columns) { return iota(columns) - unsqueeze(iota(rows), 1); }

Tensor lower_mask(Dim rows, Dim columns, Dim offset) {
  return iota(columns) <= unsqueeze(iota(rows, offset), 1);
}

Tensor upper_mask(Dim rows, Dim columns, Dim offset) {
  return unsqueeze(iota(rows, offset), 1) <= iota(columns);
}

void add_triangle(RuleSet& rules, std::string_view op, std::string_view indices_op,
                  Tensor (*mask)(Dim, Dim, Dim)) {
  const auto triangle = [mask](Tensor x, Dim offset) {
    const Tensor kept = mask(x.size(-2), x.size(-1), offset);
    return is_bool(x.dtype()) ? kept & x : where(kept, x, 0);
  };
  rules.add(op, triangle).also_complex();
  rules.add(indices_op, [mask](Dim rows, Dim columns, Dim offset, MaybeDType dtype) {
    return cast(transpose(call("aten::nonzero", {mask(rows, columns, offset)}), 0, 1), dtype);
  });
}

Tensor matrix_axes_last(Tensor x, int64_t row_axis, int64_t column_axis) {
  return call("aten::movedim.intlist", {x, Ints{row_axis, column_axis}, Ints{-2, -1}});
}

Tensor matrix_axes_back(Tensor x, int64_t row_axis, int64_t column_axis) {
  return call("aten::movedim.intlist", {x, Ints{-2, -1}, Ints{row_axis, column_axis}});
}

Tensor diagonal(Tensor x, Dim offset, int64_t row_axis, int64_t column_axis) {
  x = matrix_axes_last(x, row_axis, column_axis);
  const Dim row = max(-offset, 0);
  const Dim column = max(offset, 0);
  const Dim width = x.size(-1);
  const Dim length = max(min(x.size(-2) - row, width - column), 0);
  return narrow(flatten(x, -2), -1, length.is(0) ? 0 : row * width + column, length, width + 1);
}

Tensor diagonal_scatter(Tensor x, Tensor source, Dim offset, int64_t row_axis,
                        int64_t column_axis) {
  x = matrix_axes_last(x, row_axis, column_axis);
  Args indices(static_cast<size_t>(x.rank() - 2));
  indices.emplace_back(iota(source.size(-1), max(-offset, 0)));
  indices.emplace_back(iota(source.size(-1), max(offset, 0)));
  return matrix_axes_back(call("aten::index_put", {x, indices, source}), row_axis, column_axis);
}

Tensor diag_embed(Tensor x, Dim offset, int64_t row_axis, int64_t column_axis) {
  const Tensor row = call("aten::constant_pad_nd", {x, Shape{max(offset, 0), max(-offset, 0)}});
  const Tensor is_set = diagonal_numbers(row.size(-1), row.size(-1)) == offset;
  const Tensor matrices = where(is_set, unsqueeze(row, -2), cast(0, x.dtype()));
  return matrix_axes_back(matrices, row_axis, column_axis);
}

Tensor diag(Tensor x, Dim offset) {
  return x.rank() == 1 ? diag_embed(x, offset, 0, 1) : diagonal(x, offset, 0, 1);
}

/// With `wraps`, the diagonal of a tall matrix starts again after each gap of one row.
Tensor fill_diagonal(Tensor x, Scalar value, bool wraps) {
  Tensor first = iota(x.size(0));
  if (wraps && x.rank() == 2) first = fmod(first, x.size(1) + 1);
  Tensor is_set = true;
  for (const int64_t axis : axis_range(1, x.rank()))
    is_set = is_set & (along(first, 0, x.rank()) == along(iota(x.size(axis)), axis, x.rank()));
  return where(is_set, cast(value, x.dtype()), x);
}

Tensor eye(Dim rows, Dim columns, MaybeDType dtype) {
  return cast(unsqueeze(iota(rows), 1) == iota(columns), dtype.value_or(DType::Float32));
}

}  // namespace

void add_diagonal_rules(RuleSet& rules) {
  add_triangle(rules, "aten::tril", "aten::tril_indices", lower_mask);
  add_triangle(rules, "aten::triu", "aten::triu_indices", upper_mask);
  for (const std::string_view op :
       {"aten::diagonal", "aten::diagonal_copy", "aten::linalg_diagonal"})
    rules.add(op, diagonal).also_complex();
  rules.add("aten::diagonal_scatter", diagonal_scatter).also_complex();
  rules.add("aten::diag_embed", diag_embed).also_complex();
  rules.add("aten::diag", diag).also_complex();
  rules.add("aten::diagflat", [](Tensor x, Dim offset) { return diag(flatten(x), offset); })
      .also_complex();
  rules.add("pt2c::fill_diagonal_functional", fill_diagonal).also_complex();
  rules.add("aten::eye.m", eye).also_complex();
  rules.add("aten::eye", [](Dim size, MaybeDType dtype) { return eye(size, size, dtype); })
      .also_complex();
}

}  // namespace pt2c
