// Reductions that add, count or multiply.

#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

Tensor prod(Tensor x, int64_t axis, bool keep_axis, MaybeDType dtype) {
  x = for_summing(x, dtype);
  if (is_bool(x.dtype())) return all(x, {axis}, keep_axis);
  const Shape shape = reduced_shape(x, {axis}, keep_axis);
  if (x.size(axis).is(0)) return full(shape, 1, x.dtype());
  if (x.size(axis).is(1)) return reshape(x, shape);
  return primitive("aten::prod.dim_int", {x, x.wrap(axis), keep_axis}, {x.dtype(), shape});
}

Tensor prod_by_scanning(Tensor x, int64_t axis, bool keep_axis) {
  if (possibly(x.size(axis) == 0)) x = cat({full(resized(x, axis, 1), 1, x.dtype()), x}, axis);
  const Tensor last = select(call("aten::cumprod", {x, axis, x.dtype()}), axis, -1);
  return keep_axis ? unsqueeze(last, axis) : last;
}

Tensor nansum(Tensor x, const MaybeAxes& dim, bool keep_axes, MaybeDType dtype) {
  if (!is_integer_or_bool(x.dtype())) x = where(isnan(x), 0, x);
  return sum(for_summing(x, dtype), reduced_axes(x, dim), keep_axes);
}

Tensor nanmean(Tensor x, const MaybeAxes& dim, bool keep_axes, MaybeDType dtype) {
  return nansum(x, dim, keep_axes, dtype) / count_true(!isnan(x), reduced_axes(x, dim), keep_axes);
}

Tensor count_nonzero(Tensor x, const MaybeAxes& dim) {
  return count_true(cast(x, DType::Bool), reduced_axes(x, dim));
}

Tensor logsumexp(Tensor x, const Ints& dim, bool keep_axes) {
  const Ints axes = reduced_axes(x, dim);
  if (x.numel().is(0)) return full(reduced_shape(x, axes, keep_axes), -INFINITY, x.dtype());
  const Tensor peak = amax(x, axes, true);
  const Tensor shift = where(isinf(peak), 0, peak);
  return reshape(log(sum(exp(x - shift), axes, true)) + shift, reduced_shape(x, axes, keep_axes));
}

Tensor sum_to_size(Tensor x, const Shape& shape) {
  const int64_t dropped = x.rank() - static_cast<int64_t>(shape.size());
  require(dropped >= 0, "the size has more axes than the tensor");
  Ints axes = axis_range(0, dropped);
  for (const int64_t axis : axis_range(dropped, x.rank())) {
    if (shape[static_cast<size_t>(axis - dropped)].is(1) && !x.size(axis).is(1))
      axes.push_back(axis);
  }
  if (axes.empty()) return shape.empty() ? for_summing(x) : x;
  return reshape(sum(for_summing(x), axes), shape);
}

Tensor trace(Tensor x) { return sum(for_summing(call("aten::diagonal", {x})), {0}); }

/// The exclusive or of the elements, as int64.
Tensor hash_tensor(Tensor x, const Ints& dim, bool keep_axes) {
  require(is_integer_or_bool(x.dtype()), "it needs the bits of floating-point numbers");
  const Ints axes = reduced_axes(x, dim);
  const Tensor rows = as_rows(cast(x, DType::Int64), axes);
  const Tensors running = prefix_scan({rows}, -1, [](const Tensors& earlier, const Tensors& later) {
    return Tensors{call("aten::bitwise_xor.Tensor", {earlier[0], later[0]})};
  });
  const Tensor last = sum(slice(running[0], -1, -1, {}), {-1});
  return cast(reshape(last, reduced_shape(x, axes, keep_axes)), DType::UInt64);
}

}  // namespace

void add_totals_rules(RuleSet& rules) {
  rules.define("aten::prod.dim_int", prod);
  rules.define("aten::prod",
               [](Tensor x, MaybeDType dtype) { return prod(flatten(x), 0, false, dtype); });
  rules.add("aten::prod.dim_int", prod_by_scanning).also_complex();
  rules.add("aten::nansum", nansum);
  rules.add("aten::nanmean", nanmean, Promote::Halves);
  rules.add("aten::count_nonzero.dim_IntList", count_nonzero).also_complex();
  rules
      .add("aten::count_nonzero",
           [](Tensor x, std::optional<int64_t> axis) {
             return count_nonzero(x, axis ? Ints{*axis} : Ints{});
           })
      .also_complex();
  rules.add("aten::logsumexp", logsumexp, Promote::OpMath);
  rules.alias("aten::special_logsumexp", "aten::logsumexp");
  rules.add("aten::sum_to_size", sum_to_size).also_complex();
  rules.add("aten::trace", trace).also_complex();
  rules.add("aten::hash_tensor", hash_tensor);
}

}  // namespace pt2c
