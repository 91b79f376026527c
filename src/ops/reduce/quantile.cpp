// Statistics that are read off the sorted elements.

#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/order.h"

namespace pt2c {
namespace {

/// The values and indices at one `place` of each sorted row.
Tensors pick(const Tensors& sorted, int64_t axis, Tensor place, bool keep_axis) {
  const Shape shape = reduced_shape(sorted[0], {axis}, keep_axis);
  return {reshape(gather(sorted[0], axis, place), shape),
          reshape(gather(sorted[1], axis, place), shape)};
}

Tensors kthvalue(Tensor x, Dim k, int64_t axis, bool keep_axis) {
  const Tensor place = full(reduced_shape(x, {axis}, true), k - 1, DType::Int64);
  return pick(sort(x, axis), axis, place, keep_axis);
}

/// The lower of two middle elements. NaNs sort last, so the first of them follows the numbers.
template <bool kSkipsNan>
Tensors median(Tensor x, int64_t axis, bool keep_axis) {
  if (!is_floating(x.dtype())) return kthvalue(x, (x.size(axis) + 1) / 2, axis, keep_axis);
  const Dim size = x.size(axis);
  const Tensor numbers = count_true(!isnan(x), {axis}, true);
  const Tensor place = kSkipsNan ? truncated_div(where(numbers == 0, size, numbers) - 1, 2)
                                 : where(numbers < size, numbers, (size - 1) / 2);
  return pick(sort(x, axis), axis, place, keep_axis);
}

template <bool kSkipsNan>
Tensor median_of_all(Tensor x) {
  if (!x.numel().is(0)) return median<kSkipsNan>(flatten(x), 0, false)[0];
  require(is_floating(x.dtype()), "an empty tensor of integers has no median");
  return full({}, NAN, x.dtype());
}

/// The last element of the first of the longest runs.
Tensors mode(Tensor x, int64_t axis, bool keep_axis) {
  const Tensors sorted = sort(x, axis);
  if (x.rank() == 0) return sorted;
  const Tensor position = along(iota(x.size(axis)), axis, x.rank());
  const Tensor start =
      call("aten::cummax", {where(run_starts(sorted[0], axis), position, 0), axis});
  return pick(sorted, axis, argmax(position - start, axis, true), keep_axis);
}

/// Each sorted row at its fractional `places`.
Tensor interpolate(Tensor rows, Tensor places, std::string_view method) {
  const auto at = [&](Tensor whole) { return gather(rows, -1, cast(whole, DType::Int64)); };
  if (method == "lower") return at(floor(places));
  if (method == "higher") return at(ceil(places));
  if (method == "nearest") return at(round(places));
  const Tensor weight = method == "midpoint" ? full_like(places, 0.5) : places - floor(places);
  return call("aten::lerp.Tensor", {at(floor(places)), at(ceil(places)), weight});
}

template <bool kSkipsNan>
Tensor quantile(Tensor x, Tensor q, std::optional<int64_t> axis, bool keep_axes,
                std::string_view method) {
  const Ints axes = axis ? Ints{*axis} : reduced_axes(x, {});
  const Tensor rows = sort(as_rows(x, axes), -1)[0];
  const Tensor shares = flatten(cast(q, x.dtype()));
  const Dim last = rows.size(-1) - 1;
  const Tensor numbers = count_true(!isnan(rows), {-1}, true);
  const Tensor places =
      kSkipsNan ? shares * maximum(numbers - 1, 0) : where(numbers <= last, last, shares * last);
  Shape shape = reduced_shape(x, axes, keep_axes);
  shape.insert(shape.begin(), q.shape().begin(), q.shape().end());
  return reshape(move_axis(interpolate(rows, places, method), -1, 0), shape);
}

}  // namespace

void add_quantile_rules(RuleSet& rules) {
  rules.add("aten::kthvalue", kthvalue);
  rules.add("aten::median", median_of_all<false>);
  rules.add("aten::nanmedian", median_of_all<true>);
  rules.add("aten::median.dim", median<false>);
  rules.add("aten::nanmedian.dim", median<true>);
  rules.add("aten::mode", mode);
  for (const std::string_view op : {"aten::quantile", "aten::quantile.scalar"})
    rules.add(op, quantile<false>);
  for (const std::string_view op : {"aten::nanquantile", "aten::nanquantile.scalar"})
    rules.add(op, quantile<true>);
}

}  // namespace pt2c
