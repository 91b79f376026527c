#include "devices/accelerators/rules.h"
#include "formats/coreai/op.h"
#include "lowering/nan_checks.h"
#include "ops/core/check.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/long_sums.h"

namespace pt2c::coreai {
namespace {

Reduction kernel(std::string_view name) {
  return [name](Tensor x, const Ints& axes) {
    const Tensor y =
        Op(name, {x}, {vector_of(to_shape(axes))}).shaped(reduced_shape(x, axes, true));
    const double empty = name == "reduce_mean" ? NAN : name == "reduce_product" ? 1 : 0;
    return unless_empty(reduced_count(x, axes), y, empty);
  };
}

/// The kernels keep the axes.
Tensor as_result(Tensor kept) { return reshape(kept, result_types()[0].shape); }

Tensor total(Tensor x, const Ints& axes, bool /*keep_axes*/) {
  const Reduction sum = [](Tensor y, const Ints& along) {
    return wrapping_sum(y, [&](Tensor terms) { return kernel("reduce_sum")(terms, along); });
  };
  return as_result(is_long_sum(x, axes) ? sum_in_stages(x, axes, sum) : sum(x, axes));
}

Tensor average(Tensor x, const Ints& axes, bool /*keep_axes*/) {
  const Reduction mean = kernel("reduce_mean");
  const MaybeTensor accurate = accurate_mean(x, axes, mean, kernel("reduce_sum"));
  return as_result(accurate ? *accurate : mean(x, axes));
}

Tensor running_sum(Tensor x, int64_t axis) {
  const Tensors parameters{axis_operand(axis, DType::UInt32), flag_operand(false)};
  const auto scan = [&](Tensor y) { return Op("scan", {y}, parameters).with("sum").like(y); };
  return is_floating(x.dtype()) ? compensated_cumsum(x, axis, scan) : wrapping_sum(x, scan);
}

bool may_have_nan(Tensor x) { return is_floating(x.dtype()) && facts_of(x).may_be_nan; }

/// The kernel passes over a NaN, which PyTorch picks.
Tensor place_of_largest(Tensor x, int64_t axis) {
  const auto search = [axis](Tensor y) {
    Op op("argmax", {y}, {axis_operand(axis)});
    return saturated(op.yielding(DType::UInt32).shaped(resized(y, axis, 1)), DType::Int32);
  };
  Tensor place = search(x);
  if (may_have_nan(x)) place = where(any(isnan(x), {axis}, true), search(isnan(x)), place);
  return accelerators::widened(as_result(place));
}

Tensor in_reverse_order(Tensor x) {
  return is_floating(x.dtype()) ? -x : call("aten::bitwise_not", {x});
}

/// The kernel puts NaN last in either direction, and PyTorch takes it for the largest.
Tensor order_of(Tensor x, int64_t axis, bool descending) {
  const auto flip = [axis](Tensor y) { return call("aten::flip", {y, Ints{axis}}); };
  if (descending && may_have_nan(x))
    return reshape(vector_of({x.size(axis) - 1}), {}) - flip(order_of(flip(x), axis, false));
  Op op("argsort", {x}, {axis_operand(axis), flag_operand(descending), flag_operand(true)});
  return op.yielding(DType::Int32).like(x);
}

Tensors ranked(Tensor x, Dim count, int64_t axis, bool largest) {
  const Tensor places = narrow(order_of(x, axis, largest), axis, 0, count);
  return {Op("gather_along_axis", {x}, {places, axis_operand(axis)}).like(places),
          accelerators::widened(places)};
}

/// The kernel for the largest keeps a NaN.
Tensor nan_mark(Tensor x) {
  const Tensor largest = flatten(kernel("reduce_max")(x, axis_range(0, x.rank())));
  return minimum(abs(cast(largest, DType::Float32)), 0);
}

}  // namespace

void add_reduce_rules(RuleSet& rules) {
  for (const auto& [op, name] : {std::pair("aten::any.dims", "any"),
                                 {"aten::amax", "reduce_max"},
                                 {"aten::amin", "reduce_min"}}) {
    rules.add(op, [name = name](Tensor x, const Ints& axes, bool /*keep_axes*/) {
      return as_result(kernel(name)(x, axes));
    });
  }
  rules.add("aten::sum.dim_IntList", total);
  rules.add("aten::mean.dim", average, Promote::Halves);
  rules
      .add(
          "aten::prod.dim_int",
          [](Tensor x, int64_t axis, bool /*keep_axis*/) {
            return as_result(kernel("reduce_product")(x, {axis}));
          },
          Promote::Halves)
      .only(kFloats);
  rules.add("aten::cumsum", running_sum, Promote::Halves);
  rules.add("aten::argmax", [](Tensor x, int64_t axis, bool) { return place_of_largest(x, axis); });
  rules.add("aten::argmin", [](Tensor x, int64_t axis, bool) {
    return place_of_largest(in_reverse_order(x), axis);
  });
  rules.add("aten::topk", ranked);
  rules.add("aten::sort", [](Tensor x, int64_t axis, bool descending) {
    return ranked(x, x.size(axis), axis, descending);
  });
  rules.add(kHasNan, [](Tensor x) { return reshape(isnan(nan_mark(x)), {}); });
  rules.add(kNanMark, nan_mark);
}

}  // namespace pt2c::coreai
