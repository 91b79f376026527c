#include "formats/litert/op.h"
#include "ops/core/check.h"

namespace pt2c::litert {
namespace {

/// `x` before a transpose of its matrices, if one made it.
MaybeTensor untransposed(Tensor x) {
  const Args* moved = made_by("aten::permute", x);
  Ints swap = axis_range(0, x.rank());
  std::swap(swap.end()[-1], swap.end()[-2]);
  return moved != nullptr && (*moved)[1] == Arg(swap) ? MaybeTensor(tensor_of((*moved)[0]))
                                                      : std::nullopt;
}

/// XNNPACK fails on an empty batch, so one that the data may leave empty gets a matrix of zeros.
MaybeTensor multiply_some_matrices(Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  const auto rank = std::ssize(shape);
  for (int64_t axis = -rank; axis < -2; ++axis) {
    const Dim count = shape[rank + axis];
    if (!possibly(count == 0)) continue;
    const auto lengthened = [&](Tensor x) {
      if (x.rank() < -axis || !x.size(axis).is(count)) return x;
      Shape amounts(-2 * axis, 0);
      amounts.back() = 1;
      return call("aten::constant_pad_nd", {x, amounts, 0});
    };
    return narrow(matmul(lengthened(a), lengthened(b)), axis, 0, count);
  }
  return {};
}

Tensor multiply_floats(Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  if (product(shape).is(0)) return full(shape, 0, a.dtype());
  if (const MaybeTensor y = multiply_some_matrices(a, b)) return *y;
  // The kernels fail on a sum of no terms.
  if (may_be_zero(a.size(-1)) && !(product(shape) % a.size(-1)).is(0)) {
    a = call("aten::constant_pad_nd", {a, Ints{0, 1}, 0});
    b = call("aten::constant_pad_nd", {b, Ints{0, 0, 0, 1}, 0});
  }
  // XNNPACK's optimiser folds a transpose into the second operand, and so changes the first too.
  if (a.is(b)) return -matmul(a, -b);
  // The GPU broadcasts only a weight.
  if (b.rank() == 2 && a.rank() > 2 && !is_constant(b) && static_sizes(a.shape()))
    return reshape(matmul(flatten(a, 0, -2), b), shape);
  const MaybeTensor rows = untransposed(b);
  // Unlike BATCH_MATMUL, this takes no rows at all.
  if (b.rank() == 2 && (rows || is_constant(b)) && may_be_zero(a.numel())) {
    return Op("FULLY_CONNECTED", {a, rows ? *rows : transpose(b, 0, 1)})
        .with("keep_num_dims", true)
        .since(6)
        .result();
  }
  return Op("BATCH_MATMUL", {kept_narrow(a), kept_narrow(rows.value_or(b))})
      .with("adj_y", rows.has_value())
      .result();
}

Tensor multiply_integers(Tensor a, Tensor b) {
  return cast(sum(unsqueeze(a, -1) * unsqueeze(b, -3), {-2}), a.dtype());
}

}  // namespace

void add_matmul_rules(RuleSet& rules) {
  rules.add("aten::matmul", multiply_floats).only(kFloats);
  rules.add("aten::matmul", multiply_integers).only(kIntegers);
}

}  // namespace pt2c::litert
