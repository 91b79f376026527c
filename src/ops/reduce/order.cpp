#include "ops/reduce/order.h"

#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

Tensor as_ordered(Tensor x) {
  require(!is_complex(x.dtype()), "complex numbers have no order");
  return is_bool(x.dtype()) ? cast(x, DType::UInt8) : x;
}

Tensor find_extreme(std::string_view op, Tensor x, int64_t axis, bool keep_axis) {
  const Shape shape = reduced_shape(x, {axis}, keep_axis);
  if (x.size(axis).is(1)) return full(shape, 0, DType::Int64);
  return primitive(op, {as_ordered(x), x.wrap(axis), keep_axis}, {DType::Int64, shape});
}

/// `args` follow the tensor. The results have `count` elements along `axis`.
Tensors ranking(std::string_view op, Tensor x, Args args, int64_t axis, Dim count) {
  const Shape shape = x.rank() == 0 ? Shape{} : resized(x, axis, count);
  if (product(shape).is(0)) return {full(shape, 0, x.dtype()), full(shape, 0, DType::Int64)};
  if (x.size(axis).is(1) && count.is(1)) return {x, full(shape, 0, DType::Int64)};
  const Tensor keys = as_ordered(x);
  args.insert(args.begin(), keys);
  const Tensors ranked = primitive_many(op, args, {{keys.dtype(), shape}, {DType::Int64, shape}});
  return {cast(ranked[0], x.dtype()), ranked[1]};
}

/// `topk` may shuffle equal elements, so a second one orders each run of them by index.
Tensors sort_by_topk(Tensor x, int64_t axis, bool descending) {
  const Dim count = x.size(axis);
  const Tensors ranked = topk(x, count, axis, descending);
  const Tensor run = cumsum(cast(run_starts(ranked[0], axis, true), DType::Int64), axis);
  const Tensor order = topk(run * count + ranked[1], count, axis, false)[0] - run * count;
  return {gather(x, axis, order), order};
}

using Reduce = Tensor (*)(Tensor, const Ints&, bool);
using Find = Tensor (*)(Tensor, int64_t, bool);

void add_extreme(RuleSet& rules, std::string_view of_all, std::string_view along_axis,
                 std::string_view position, Reduce reduce, Find find) {
  rules.add(of_all, [reduce](Tensor x) { return reduce(x, reduced_axes(x, {}), false); });
  rules.add(along_axis, [reduce, find](Tensor x, int64_t axis, bool keep) {
    return Tensors{reduce(x, {axis}, keep), find(x, axis, keep)};
  });
  rules.define(position, [find](Tensor x, std::optional<int64_t> axis, bool keep) {
    if (axis) return find(x, *axis, keep);
    return reshape(find(flatten(x), 0, false), reduced_shape(x, reduced_axes(x, {}), keep));
  });
}

Tensors aminmax(Tensor x, std::optional<int64_t> axis, bool keep_axes) {
  const Ints axes = axis ? Ints{*axis} : reduced_axes(x, {});
  return {amin(x, axes, keep_axes), amax(x, axes, keep_axes)};
}

}  // namespace

Tensor argmax(Tensor x, int64_t axis, bool keep_axis) {
  return find_extreme("aten::argmax", x, axis, keep_axis);
}

Tensor argmin(Tensor x, int64_t axis, bool keep_axis) {
  return find_extreme("aten::argmin", x, axis, keep_axis);
}

Tensors sort(Tensor x, int64_t axis, bool descending) {
  return ranking("aten::sort", x, {x.wrap(axis), descending}, axis, x.size(axis));
}

Tensors topk(Tensor x, Dim count, int64_t axis, bool largest) {
  require(possibly(count >= 0 && count <= x.size(axis)), "`k` is out of range");
  return ranking("aten::topk", x, {count, x.wrap(axis), largest}, axis, count);
}

Tensor run_starts(Tensor x, int64_t axis, bool nans_are_equal) {
  const Tensor position = iota(x.size(axis));
  const Tensor before = index_select(x, axis, maximum(position - 1, 0));
  const Tensor continues =
      nans_are_equal ? (x == before) | (isnan(x) & isnan(before)) : x == before;
  return (!continues) | along(position == 0, axis, x.rank());
}

void add_order_rules(RuleSet& rules) {
  add_extreme(rules, "aten::max", "aten::max.dim", "aten::argmax", amax, argmax);
  add_extreme(rules, "aten::min", "aten::min.dim", "aten::argmin", amin, argmin);
  for (const std::string_view op : {"aten::aminmax", "aten::_aminmax.dim"}) rules.add(op, aminmax);
  rules.add("aten::_aminmax", [](Tensor x) { return aminmax(x, {}, false); });
  rules.define("aten::topk", [](Tensor x, Dim count, int64_t axis, bool largest, bool /*sorted*/) {
    return topk(x, count, axis, largest);
  });
  rules.define("aten::sort", sort);
  rules.add("aten::sort", sort_by_topk);
  rules.add("aten::sort.stable", [](Tensor x, std::optional<bool> /*stable*/, int64_t axis,
                                    bool descending) { return sort(x, axis, descending); });
  rules.add("aten::argsort",
            [](Tensor x, int64_t axis, bool descending) { return sort(x, axis, descending)[1]; });
  rules.add("aten::argsort.stable", [](Tensor x, bool /*stable*/, int64_t axis, bool descending) {
    return sort(x, axis, descending)[1];
  });
  rules.add("aten::msort", [](Tensor x) { return sort(x, 0)[0]; });
}

}  // namespace pt2c
