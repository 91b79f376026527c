#include "edge/op.h"
#include "ops/reduce/axes.h"

namespace pt2c::edge {
namespace {

/// A weight up to this size is transposed once, while it is written.
constexpr int64_t kLargestTransposedBytes = int64_t{32} << 20;

bool needs_float64(Tensor x, const Ints& axes) {
  return compute_type(x.dtype()) == DType::Float32 && is_long_sum(reduced_count(x, axes));
}

/// Along a single axis, the optimised kernel adds in float32, whatever the dtype.
Tensor add_up(Tensor x, const Ints& axes, bool keep_axes) {
  if (needs_float64(x, axes)) return cast(sum(cast(x, DType::Float64), axes, keep_axes), x.dtype());
  if (axes.size() > 1 || compute_type(x.dtype()) == DType::Float32)
    return Op("aten::sum.dim_IntList", {x, axes, keep_axes, x.dtype()}).in_float32().result();
  const Tensor spread = unsqueeze(x, axes[0]);
  const Tensor total =
      Op("aten::sum.dim_IntList", {spread, Ints{axes[0], axes[0] + 1}, true, x.dtype()})
          .shaped(x.dtype(), resized(spread, axes[0] + 1, 1));
  return reshape(total, result_types()[0].shape);
}

MaybeTensor average(Tensor x, const Ints& axes, bool /*keep_axes*/) {
  return is_long_sum(reduced_count(x, axes)) ? MaybeTensor() : Op::current().result();
}

Tensor running_sum(Tensor x, int64_t axis) {
  if (needs_float64(x, {axis})) return cast(cumsum(cast(x, DType::Float64), axis), x.dtype());
  return Op("aten::cumsum", {x, axis, x.dtype()}).in_float32().result();
}

Tensor multiply_along(Tensor x, int64_t axis, bool keep_axis) {
  return Op("aten::prod.dim_int", {x, axis, keep_axis, x.dtype()}).in_float32().result();
}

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

Tensor with_zeros_after(Tensor x, int64_t axis) {
  return cat({x, full(resized(x, axis, 1), 0, x.dtype())}, axis);
}

/// The kernels abort on an empty tensor, even if it is not a reduced axis that is empty.
Tensor extreme(Tensor x, const Ints& axes, bool keep_axes) {
  Tensor padded = x;
  for (const int64_t axis : other_axes(x, axes)) {
    if (may_turn_out_empty(x.size(axis))) padded = with_zeros_after(padded, axis);
  }
  if (padded.is(x)) return Op::current().result();
  Tensor y = Op(current_operator().name, {padded, axes, true})
                 .shaped(x.dtype(), reduced_shape(padded, axes, true));
  for (const int64_t axis : other_axes(x, axes)) y = narrow(y, axis, 0, x.size(axis));
  return reshape(y, reduced_shape(x, axes, keep_axes));
}

Tensor multiply_matrices(Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  // With nothing to add up, the optimised kernels leave their output unwritten.
  if (may_turn_out_empty(a.size(-1))) {
    a = with_zeros_after(a, -1);
    b = with_zeros_after(b, -2);
  }
  if (b.rank() == 2) return reshape(times_matrix(as_matrix(a), b), shape);
  const Shape batch(shape.begin(), shape.end() - 2);
  const Tensor y = Op("aten::bmm", {as_batch(a, batch), as_batch(b, batch)})
                       .in_float32()
                       .shaped(a.dtype(), {product(batch), a.size(-2), b.size(-1)});
  return reshape(y, shape);
}

/// Only on a matrix is the bias added by the vectorised kernel.
MaybeTensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  if (x.rank() < 3 || weight.rank() != 2 || !bias || bias->rank() != 1) return std::nullopt;
  return reshape(call("aten::linear", {as_matrix(x), weight, bias}),
                 resized(x, -1, weight.size(0)));
}

}  // namespace

void add_reduce_rules(RuleSet& rules) {
  rules.add("aten::sum.dim_IntList", add_up);
  rules.add("aten::prod.dim_int", multiply_along);
  rules.add("aten::mean.dim", average);
  rules.add("aten::amax", extreme);
  rules.add("aten::amin", extreme);
  rules.add("aten::cumsum", running_sum);
  for (const std::string_view op : {"aten::any.dims", "aten::argmax", "aten::argmin", "aten::topk"})
    add_kernel(rules, op);
  rules.add("aten::matmul", multiply_matrices);
  rules.add("aten::linear", linear);
}

}  // namespace pt2c::edge
