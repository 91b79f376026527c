#include "formats/executorch/edge/op.h"
#include "lowering/weight_view.h"
#include "ops/core/check.h"

namespace pt2c::edge {
namespace {

Tensor as_matrix(Tensor x) { return flatten(x, 0, -2); }

Tensor mm(Tensor a, Tensor b) {
  return Op("aten::mm", {a, b}).in_float32().shaped(a.dtype(), {a.size(0), b.size(1)});
}

/// A large weight stays as it is stored, and the result is transposed instead, if that is smaller.
Tensor times_matrix(Tensor rows, Tensor b) {
  const Args* transposed = made_by("aten::permute", b);
  const Tensor weight = transposed != nullptr ? Tensor((*transposed)[0].value()) : b;
  const bool is_flipped = !weight.is(b) && is_constant(weight) &&
                          surely(rows.size(0) <= b.size(0)) &&
                          surely(b.numel() * info(b.dtype()).bytes > kLargestTransposedBytes);
  return is_flipped ? transpose(mm(weight, transpose(rows, 0, 1)), 0, 1) : mm(rows, b);
}

Tensor as_batch(Tensor x, const Shape& batch) {
  Shape shape = batch;
  shape.insert(shape.end(), {x.size(-2), x.size(-1)});
  return reshape(expand(x, shape), {product(batch), x.size(-2), x.size(-1)});
}

/// Padding for an empty input would slow every other call, so that one fails.
void check_has_terms(Dim terms, Dim results) {
  if (terms.is_static() || !may_be_zero(terms) || (results % terms).is(0)) return;
  check(Tensor(results) <= Tensor(results * terms), to_string(terms) + " > 0 in a matrix product");
}

Tensor multiply_matrices(Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  // With nothing to add up, the optimised kernels leave their output unwritten.
  if (may_turn_out_empty(a.size(-1))) {
    a = with_zeros_after(a, -1);
    b = with_zeros_after(b, -2);
  } else {
    check_has_terms(a.size(-1), product(shape));
  }
  if (b.rank() == 2) return reshape(times_matrix(as_matrix(a), b), shape);
  const Shape batch(shape.begin(), shape.end() - 2);
  const Tensor y = Op("aten::bmm", {as_batch(a, batch), as_batch(b, batch)})
                       .in_float32()
                       .shaped(a.dtype(), {product(batch), a.size(-2), b.size(-1)});
  return reshape(y, shape);
}

MaybeTensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  if (const MaybeTensor halves = stored_in_float16(weight); halves && weight.rank() == 2) {
    const Tensor y = matmul(x, cast(transpose(*halves, 0, 1), x.dtype()));
    return bias ? y + *bias : y;
  }
  // Only on a matrix is the bias added by the vectorised kernel.
  if (x.rank() < 3 || weight.rank() != 2 || !bias || bias->rank() != 1) return std::nullopt;
  return reshape(call("aten::linear", {as_matrix(x), weight, bias}),
                 resized(x, -1, weight.size(0)));
}

}  // namespace

void add_matmul_rules(RuleSet& rules) {
  rules.add("aten::matmul", multiply_matrices);
  rules.add("aten::linear", linear);
}

}  // namespace pt2c::edge
