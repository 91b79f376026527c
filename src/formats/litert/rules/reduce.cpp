#include "devices/accelerators/table.h"
#include "formats/litert/builtins.h"
#include "formats/litert/op.h"
#include "lowering/nan_checks.h"
#include "lowering/narrowing.h"
#include "ops/core/check.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/long_sums.h"

namespace pt2c::litert {
namespace {

Tensor reduce(std::string_view builtin, Tensor x, const Ints& axes, bool keep_axes) {
  const Tensor y = Op(builtin, {x}, {vector_of(to_shape(axes))})
                       .with("keep_dims", keep_axes)
                       .shaped(reduced_shape(x, axes, keep_axes));
  // In LiteRT 1.4, XNNPACK leaves a sum of no terms unwritten.
  const Dim count = reduced_count(x, axes);
  if (builtin != "SUM" || !possibly(count == 0)) return y;
  return where(Tensor(count) > 0, y, cast(0, y.dtype()));
}

Reduction kernel(std::string_view builtin) {
  return [builtin](Tensor x, const Ints& axes) { return reduce(builtin, x, axes, true); };
}

Tensor total(Tensor x, const Ints& axes, bool keep_axes) {
  if (!is_long_sum(x, axes)) return reduce("SUM", x, axes, keep_axes);
  return reshape(sum_in_stages(x, axes, kernel("SUM")), reduced_shape(x, axes, keep_axes));
}

MaybeTensor average(Tensor x, const Ints& axes, bool keep_axes) {
  const bool may_be_empty = may_be_zero(reduced_count(x, axes));
  // The mean of nothing would be 0, not NaN.
  const Reduction by_sum = [](Tensor y, const Ints& along) {
    return reduce("SUM", y, along, true) / reduced_count(y, along);
  };
  if (const auto y = accurate_mean(x, axes, may_be_empty ? by_sum : kernel("MEAN"), kernel("SUM")))
    return reshape(*y, reduced_shape(x, axes, keep_axes));
  return may_be_empty ? MaybeTensor() : reduce("MEAN", x, axes, keep_axes);
}

void add_extreme(RuleSet& rules, std::string_view op, std::string_view builtin) {
  rules.add(op, [builtin](Tensor x, const Ints& axes, bool keep_axes) {
    const Tensor y = reduce(builtin, x, axes, keep_axes);
    if (!is_floating(x.dtype()) || !facts_of(x).may_be_nan) return y;
    return y - reduce("SUM", nan_of(x, 0.0), axes, keep_axes);
  });
}

/// Integers of which the largest belongs to the element that comes first.
Tensor keys_of(Tensor x, bool is_largest_first, bool is_nan_first) {
  if (!is_floating(x.dtype())) {
    const Tensor wide = cast(x, info(x.dtype()).bytes < 4 ? DType::Int32 : x.dtype());
    return is_largest_first ? wide : -1 - wide;
  }
  if (x.dtype() == DType::Float64 && !narrows_inner_float64())
    require_narrowing("LiteRT does not rank it");
  x = cast(x, DType::Float32);
  const Tensor magnitude = Op("BITCAST", {abs(x)}).yielding(DType::Int32).like(x);
  const Tensor keys = where(is_largest_first ? x < 0 : x > 0, -magnitude, magnitude);
  return where(isnan(x), is_nan_first ? INT32_MAX : -INT32_MAX, keys);
}

/// The places of the `count` largest keys. Equal ones stay in order.
Tensor top_places(Tensor keys, Dim count, int64_t axis) {
  const Tensor rows = move_axis(keys, axis, -1);
  const Shape shape = resized(rows, -1, count);
  const Op op("TOPK_V2", {rows, reshape(vector_of({count}), {})});
  const Tensor places = op.outputs({{rows.dtype(), shape}, {DType::Int32, shape}})[1];
  return cast(move_axis(places, -1, axis), DType::Int64);
}

Tensors ranked(Tensor x, Dim count, int64_t axis, bool largest) {
  const Tensor places = top_places(keys_of(x, largest, largest), count, axis);
  return {gather(x, axis, places), places};
}

void add_position(RuleSet& rules, std::string_view op, bool largest) {
  rules.add(op, [largest](Tensor x, int64_t axis, bool /*keep_axis*/) {
    const Tensor keys = keys_of(x, largest, true);
    const Tensor place = keys.dtype() != DType::Int32
                             ? top_places(keys, 1, axis)
                             : Op("ARG_MAX", {keys}, {vector_of({axis})})
                                   .with("output_type", tensor_type(DType::Int64))
                                   .yielding(DType::Int64)
                                   .shaped(reduced_shape(x, {axis}, false));
    return reshape(place, result_types()[0].shape);
  });
}

/// Squares cannot cancel into a NaN, as infinities would.
Tensor nan_mark(Tensor x) {
  x = cast(x, DType::Float32);
  if (x.rank() > 4) x = flatten(x);
  return nan_of(flatten(reduce("SUM", x * x, axis_range(0, x.rank()), true)), 0.0);
}

}  // namespace

void add_reduce_rules(RuleSet& rules) {
  rules.add("aten::sum.dim_IntList", total);
  rules.add("aten::any.dims", [](Tensor x, const Ints& axes, bool keep_axes) {
    return reduce("REDUCE_ANY", x, axes, keep_axes);
  });
  rules.add("aten::mean.dim", average);
  add_extreme(rules, "aten::amax", "REDUCE_MAX");
  add_extreme(rules, "aten::amin", "REDUCE_MIN");
  rules.add("aten::prod.dim_int", [](Tensor x, int64_t axis, bool keep_axis) {
    return reduce("REDUCE_PROD", x, {axis}, keep_axis);
  });
  rules.add("aten::cumsum", [](Tensor x, int64_t axis) {
    const Tensor along = reshape(vector_of({axis}), {});
    return compensated_cumsum(x, axis,
                              [&](Tensor y) { return Op("CUMSUM", {y}, {along}).like(y); });
  });
  add_position(rules, "aten::argmax", true);
  add_position(rules, "aten::argmin", false);
  rules.add("aten::topk", ranked);
  rules.add("aten::sort", [](Tensor x, int64_t axis, bool descending) {
    return ranked(x, x.size(axis), axis, descending);
  });
  rules.add(kHasNan, [](Tensor x) { return reshape(isnan(nan_mark(x)), {}); });
  rules.add(kNanMark, nan_mark);
  rules.add(accelerators::kLargestOrAny,
            [](Tensor x, const Ints& axes) { return reduce("REDUCE_MAX", x, axes, true); });
}

}  // namespace pt2c::litert
