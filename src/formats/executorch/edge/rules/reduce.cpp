#include "formats/executorch/edge/op.h"
#include "ir/facts.h"
#include "ops/reduce/axes.h"

namespace pt2c::edge {
namespace {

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

MaybeTensor average(Tensor x, const Ints& axes, bool keep_axes) {
  // In float64, equal elements give their very value, and nothing is left to cancel.
  if (current_demand().is_subtracted && x.dtype() == DType::Float32) {
    const Tensor total = sum(cast(x, DType::Float64), axes, keep_axes);
    return cast(total / reduced_count(x, axes), x.dtype());
  }
  const bool is_by_sum = is_long_sum(reduced_count(x, axes)) || needs_exact_result(x);
  return is_by_sum ? MaybeTensor() : Op::current().result();
}

Tensor running_sum(Tensor x, int64_t axis) {
  if (!is_short_cumsum(x, axis)) return cast(cumsum(cast(x, DType::Float64), axis), x.dtype());
  return Op("aten::cumsum", {x, axis, x.dtype()}).in_float32().result();
}

Tensor multiply_along(Tensor x, int64_t axis, bool keep_axis) {
  return Op("aten::prod.dim_int", {x, axis, keep_axis, x.dtype()}).in_float32().result();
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
}

}  // namespace pt2c::edge
