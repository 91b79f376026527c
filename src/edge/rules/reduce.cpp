#include <algorithm>

#include "edge/op.h"
#include "sym/dim_pool.h"

namespace pt2c::edge {
namespace {

/// A weight up to this size is transposed once, while it is written.
constexpr int64_t kLargestTransposedBytes = int64_t{32} << 20;

/// Along a single axis, the optimised kernel adds in float32, whatever the dtype.
Tensor add_up(Tensor x, const Ints& axes, bool keep_axes) {
  if (axes.size() > 1 || compute_type(x.dtype()) == DType::Float32)
    return Op("aten::sum.dim_IntList", {x, axes, keep_axes, x.dtype()}).in_float32().result();
  const Tensor spread = unsqueeze(x, axes[0]);
  const Tensor total =
      Op("aten::sum.dim_IntList", {spread, Ints{axes[0], axes[0] + 1}, true, x.dtype()})
          .shaped(x.dtype(), resized(spread, axes[0] + 1, 1));
  return reshape(total, result_types()[0].shape);
}

Tensor running_sum(Tensor x, int64_t axis) {
  return Op("aten::cumsum", {x, axis, x.dtype()}).in_float32().result();
}

Tensor multiply_along(Tensor x, int64_t axis, bool keep_axis) {
  return Op("aten::prod.dim_int", {x, axis, keep_axis, x.dtype()}).in_float32().result();
}

Tensor as_matrix(Tensor x) { return flatten(x, 0, -2); }

Tensor mm(Tensor a, Tensor b) {
  return Op("aten::mm", {a, b}).in_float32().shaped(a.dtype(), {a.size(0), b.size(1)});
}

/// A large weight stays as it is stored, and the activations are transposed instead.
Tensor times_matrix(Tensor rows, Tensor b) {
  const Args* transposed = made_by("aten::permute", b);
  const Tensor weight = transposed != nullptr ? Tensor((*transposed)[0].value()) : b;
  const bool is_flipped = !weight.is(b) && is_constant(weight) &&
                          surely(b.numel() * info(b.dtype()).bytes > kLargestTransposedBytes);
  return is_flipped ? transpose(mm(weight, transpose(rows, 0, 1)), 0, 1) : mm(rows, b);
}

Tensor as_batch(Tensor x, const Shape& batch) {
  Shape shape = batch;
  shape.insert(shape.end(), {x.size(-2), x.size(-1)});
  return reshape(expand(x, shape), {product(batch), x.size(-2), x.size(-1)});
}

bool depends_on_data(Dim size) {
  const std::vector<const Atom*> symbols = symbols_in(size);
  return std::any_of(symbols.begin(), symbols.end(),
                     [](const Atom* symbol) { return symbol->place.empty(); });
}

Tensor with_zeros_after(Tensor x, int64_t axis) {
  return cat({x, full(resized(x, axis, 1), 0, x.dtype())}, axis);
}

Tensor multiply_matrices(Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  if (b.rank() == 2) return reshape(times_matrix(as_matrix(a), b), shape);
  // With nothing to add up, the optimised kernel leaves its output unwritten.
  if (depends_on_data(a.size(-1)) && possibly(a.size(-1) == 0)) {
    a = with_zeros_after(a, -1);
    b = with_zeros_after(b, -2);
  }
  const Shape batch(shape.begin(), shape.end() - 2);
  const Tensor y = Op("aten::bmm", {as_batch(a, batch), as_batch(b, batch)})
                       .in_float32()
                       .shaped(a.dtype(), {product(batch), a.size(-2), b.size(-1)});
  return reshape(y, shape);
}

/// Only on a matrix is the bias added by the vectorised kernel.
MaybeTensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  if (x.rank() < 3 || weight.rank() != 2 || !bias || bias->rank() != 1) return std::nullopt;
  return reshape(call("aten::linear", {as_matrix(x), weight, bias}), resized(x, -1, weight.size(0)));
}

}  // namespace

void add_reduce_rules(RuleSet& rules) {
  rules.add("aten::sum.dim_IntList", add_up);
  rules.add("aten::prod.dim_int", multiply_along);
  rules.add("aten::cumsum", running_sum);
  for (const std::string_view op : {"aten::amax", "aten::amin", "aten::any.dims", "aten::argmax", "aten::argmin", "aten::mean.dim", "aten::topk"})
    add_kernel(rules, op);
  rules.add("aten::matmul", multiply_matrices);
  rules.add("aten::linear", linear);
}

}  // namespace pt2c::edge
