#include "backends/litert/op.h"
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

Tensor multiply_floats(Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  // The kernels fail on a sum of no terms.
  if (may_be_zero(a.size(-1)) && !(product(shape) % a.size(-1)).is(0)) {
    a = call("aten::constant_pad_nd", {a, Ints{0, 1}, 0});
    b = call("aten::constant_pad_nd", {b, Ints{0, 0, 0, 1}, 0});
  }
  if (shape.size() > 5) {
    const Shape batch(shape.begin(), shape.end() - 2);
    const auto as_batch = [&](Tensor x) {
      Shape all = batch;
      all.insert(all.end(), {x.size(-2), x.size(-1)});
      return reshape(expand(x, all), {product(batch), x.size(-2), x.size(-1)});
    };
    return reshape(matmul(as_batch(a), as_batch(b)), shape);
  }
  const MaybeTensor rows = untransposed(b);
  return Op("BATCH_MATMUL", {kept_narrow(a), kept_narrow(rows.value_or(b))})
      .with({false, rows.has_value()})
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
