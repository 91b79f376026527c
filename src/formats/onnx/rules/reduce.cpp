#include "formats/onnx/rules/reduce.h"

#include <algorithm>

#include "devices/accelerators/table.h"
#include "ops/core/check.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/long_sums.h"
#include "ops/reduce/order.h"

namespace pt2c::onnx {

Tensor reduce(std::string_view type, Tensor x, const Ints& axes, bool keep_axes) {
  const bool axes_are_input = type == "ReduceSum" || target_opset() >= 18;
  Op op = axes_are_input ? Op(type, {x, constant(axes)}) : Op(type, {x}).with("axes", axes);
  return op.with("keepdims", keep_axes).shaped(reduced_shape(x, axes, keep_axes));
}

namespace {

/// Whether float64 holds the sum, and so does the dtype.
bool has_small_sum(Tensor x, Dim count) {
  const double largest = facts_of(x).largest_magnitude() * static_cast<double>(count.range().max);
  const Args* source = made_by("aten::_to_copy", x);
  const bool is_widened = source != nullptr && x.dtype() == DType::Int64 &&
                          Tensor((*source)[0].value()).dtype() <= DType::Int16;
  return is_widened || largest <= std::min(0x1p53, static_cast<double>(integer_max(x.dtype())));
}

/// Adds the low digits of the integers apart from the high ones, so that float64 holds each sum.
Tensor sum_by_digits(Tensor x, const Ints& axes, bool keep_axes, int bits_left) {
  const int bits = surely(reduced_count(x, axes) <= 1 << 21) ? 32 : 22;
  if (bits_left <= bits) return reduce("ReduceSum", x, axes, keep_axes);
  const int64_t base = int64_t{1} << bits;
  const Tensor high = truncated_div(x, base);
  return sum_by_digits(high, axes, keep_axes, bits_left - bits) * base +
         reduce("ReduceSum", x - high * base, axes, keep_axes);
}

Reduction kernel(std::string_view type) {
  return [type](Tensor x, const Ints& axes) { return reduce(type, x, axes, true); };
}

/// ONNX Runtime's ReduceSum adds integers in float64 and saturates. TensorRT has no MatMul of them.
Tensor total(Tensor x, const Ints& axes, bool keep_axes) {
  if (is_long_sum(x, axes))
    return reshape(sum_in_stages(x, axes, kernel("ReduceSum")), reduced_shape(x, axes, keep_axes));
  if (is_floating(x.dtype()) || has_small_sum(x, reduced_count(x, axes)) ||
      (is_for_device() && x.dtype() == DType::Int32))
    return reduce("ReduceSum", x, axes, keep_axes);
  return cast(sum_by_digits(cast(x, DType::Int64), axes, keep_axes, 8 * info(x.dtype()).bytes),
              x.dtype());
}

bool may_broadcast(const Shape& shorter, const Shape& longer) {
  return std::equal(shorter.rbegin(), shorter.rend(), longer.rbegin(),
                    [](Dim a, Dim b) { return possibly(a == b || a == 1 || b == 1); });
}

MaybeTensor average(Tensor x, const Ints& axes, bool keep_axes) {
  // ReduceMean of nothing is 0 in ONNX Runtime, not NaN.
  if (may_be_zero(reduced_count(x, axes))) return {};
  // Its optimiser takes a mean of any power for the variance of a norm.
  if (const Args* power = made_by("aten::pow.Tensor_Tensor", x);
      power != nullptr && !is_exactly(tensor_of((*power)[1]), 2)) {
    return {};
  }
  // A mean of rows that is not refined is fused, with the rest of a layer norm.
  constexpr int64_t kLongestUnrefined = 1024;
  if (const MaybeTensor y =
          accurate_mean(x, axes, kernel("ReduceMean"), kernel("ReduceSum"), kLongestUnrefined)) {
    return reshape(*y, reduced_shape(x, axes, keep_axes));
  }
  // It also takes a mean that meets its operand again for that of a layer norm, and does not
  // look whether the axes were kept.
  const Shape shape = reduced_shape(x, axes, keep_axes);
  if (!keep_axes && !shape.empty() && may_broadcast(shape, x.shape()))
    return reshape(reduce("ReduceMean", x, axes, true), shape);
  return reduce("ReduceMean", x, axes, keep_axes);
}

/// NaN where the reduced elements hold one: magnitudes cannot cancel, as infinities would.
Tensor nan_probe(Tensor x, const Ints& axes, bool keep_axes) {
  return reduce("ReduceSum", abs(x), axes, keep_axes);
}

/// ONNX Runtime's ReduceMax and ReduceMin drop most NaNs.
Tensor extreme(std::string_view type, Tensor x, const Ints& axes, bool keep_axes) {
  const Tensor y = reduce(type, x, axes, keep_axes);
  if (!is_floating(x.dtype()) || !facts_of(x).may_be_nan) return y;
  return y - minimum(nan_probe(x, axes, keep_axes), 0);
}

/// So do its ArgMax and ArgMin.
Tensor position(std::string_view type, Tensor x, int64_t axis, bool keep_axis) {
  const Tensor found = Op(type, {x}).with("axis", axis).with("keepdims", keep_axis).result();
  if (!is_floating(x.dtype())) return found;
  return where(isnan(nan_probe(x, {axis}, keep_axis)), argmax(isnan(x), axis, keep_axis), found);
}

/// In floats, which every accelerator reduces. ReduceMax of bool fails on an empty axis.
Tensor any_true(Tensor x, const Ints& axes, bool keep_axes) {
  return reduce("ReduceMax", cast(x, DType::Float32), axes, keep_axes) > 0;
}

Tensor float_product(Tensor x, int64_t axis, bool keep_axis) {
  return reduce("ReduceProd", x, {axis}, keep_axis);
}

MaybeTensor euclidean_norm(Tensor x, double order, const MaybeAxes& dim, bool keep_axes) {
  const Ints axes = reduced_axes(x, dim);
  if (order != 2 || x.numel().is(0) || reduced_count(x, axes).is(1)) return {};
  Ints in_order = axes;
  std::ranges::sort(in_order);
  if (is_long_sum(x, in_order)) return {};
  return reduce("ReduceL2", x, axes, keep_axes);
}

Tensor running_sum(Tensor x, int64_t axis) {
  return compensated_cumsum(x, axis, [&](Tensor y) {
    return Op("CumSum", {y, Tensor(axis)}).like(y);
  });
}

/// TopK keeps equal elements in order, but has no place for NaN, which PyTorch ranks highest.
Tensors ranked(Tensor x, Dim count, int64_t axis, bool largest) {
  const auto top = [&](Tensor keys, Dim k) {
    const Shape shape = resized(x, axis, k);
    return Op("TopK", {keys, vector_of({k})})
        .with("axis", axis)
        .with("largest", largest)
        .outputs({shape, shape});
  };
  if (!is_floating(x.dtype())) return top(x, count);
  const Tensor is_nan = isnan(x);
  Tensor order;
  if (x.dtype() == DType::Float64) {
    // Nothing is wider, so a second pass parts the NaNs from the infinities.
    const Tensor rough = top(where(is_nan, INFINITY, x), x.size(axis))[1];
    order = gather(rough, axis, top(cast(gather(is_nan, axis, rough), DType::Int32), count)[1]);
  } else {
    // The floats above an arbitrary huge one move down a step, which frees infinity for NaN.
    constexpr double kStep = 0x1p104;
    constexpr double kHuge = 0x1.6a09e6p127;
    const Tensor wide = cast(x, DType::Float32);
    const Tensor keys =
        minimum(where(wide > kHuge, wide - kStep, wide), float_limits(DType::Float32).largest);
    order = top(where(is_nan, INFINITY, keys), count)[1];
  }
  return {gather(x, axis, order), order};
}

}  // namespace

void add_reduce_rules(RuleSet& rules) {
  rules.add("aten::sum.dim_IntList", total);
  rules.add("aten::mean.dim", average);
  rules.add("aten::amax", [](Tensor x, const Ints& axes, bool keep) {
    return extreme("ReduceMax", x, axes, keep);
  });
  rules.add("aten::amin", [](Tensor x, const Ints& axes, bool keep) {
    return extreme("ReduceMin", x, axes, keep);
  });
  rules.add("aten::argmax",
            [](Tensor x, int64_t axis, bool keep) { return position("ArgMax", x, axis, keep); });
  rules.add("aten::argmin",
            [](Tensor x, int64_t axis, bool keep) { return position("ArgMin", x, axis, keep); });
  rules.add("aten::any.dims", any_true);
  rules.add(accelerators::kWiden, [](Tensor x) {
    return Op("Cast", {x}).with("to", DType::Int64).yielding(DType::Int64).like(x);
  });
  rules.add(accelerators::kLargestOrAny,
            [](Tensor x, const Ints& axes) { return reduce("ReduceMax", x, axes, true); });
  // ReduceProd rounds integers as ReduceSum does.
  rules.add("aten::prod.dim_int", float_product).only(kFloats);
  rules.add("aten::linalg_vector_norm", euclidean_norm).only(kFloats);
  rules.add("aten::cumsum", running_sum);
  rules.add("aten::topk", ranked);
  rules.add("aten::sort", [](Tensor x, int64_t axis, bool descending) {
    return ranked(x, x.size(axis), axis, descending);
  });
}

}  // namespace pt2c::onnx
