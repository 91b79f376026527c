// Writing elements along one axis. In the primitives `scatter.src`, `scatter_add` and
// `scatter_reduce.two`, the index is int64 and has axes, and the source has the index's shape and
// the operand's dtype. The last of them is only "prod", "amax" or "amin", with `include_self`.

#include "ops/core/control.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// `x`, cut to the sizes of `index` along every axis but `kept`.
Tensor corner(Tensor x, Tensor index, std::optional<int64_t> kept = {}) {
  require(x.rank() == index.rank(), "the index differs in rank");
  for (const int64_t axis : axis_range(0, x.rank())) {
    if (axis != kept) x = narrow(x, axis, 0, index.size(axis));
  }
  return x;
}

/// `reduce` is empty to overwrite.
Tensor scatter_as(std::string_view reduce, Tensor x, int64_t axis, Tensor index, Tensor source) {
  if (index.numel().is(0)) return x;
  if (x.rank() == 0) return reshape(scatter_as(reduce, flatten(x), 0, index, source), {});
  axis = x.wrap(axis);
  index = cast(index.rank() == 0 ? flatten(index) : index, DType::Int64);
  source = cast(source, x.dtype());
  source = source.rank() == 0 ? expand(source, index.shape()) : corner(source, index);
  require(x.rank() == index.rank(), "the index differs in rank");
  if (is_complex(x.dtype()) && reduce != "prod") {
    const auto pairs = [](Tensor z) { return call("aten::view_as_real", {z}); };
    const Tensor both = expand(unsqueeze(index, -1), pairs(source).shape());
    return call("aten::view_as_complex", {scatter_as(reduce, pairs(x), axis, both, pairs(source))});
  }
  const Type type{x.dtype(), x.shape()};
  if (reduce.empty()) return primitive("aten::scatter.src", {x, axis, index, source}, type);
  if (reduce == "sum") return primitive("aten::scatter_add", {x, axis, index, source}, type);
  return primitive("aten::scatter_reduce.two", {x, axis, index, source, reduce}, type);
}

Tensor scatter(Tensor x, int64_t axis, Tensor index, Tensor source) {
  return scatter_as("", x, axis, index, source);
}

Tensor scatter_add(Tensor x, int64_t axis, Tensor index, Tensor source) {
  return scatter_as("sum", x, axis, index, source);
}

/// The value that changes nothing when it is reduced with another.
Tensor neutral(std::string_view reduce, DType dtype) {
  if (reduce != "amax" && reduce != "amin") return cast(reduce == "prod" ? 1 : 0, dtype);
  const bool is_max = reduce == "amax";
  if (is_bool(dtype)) return cast(!is_max, dtype);
  if (is_integer(dtype)) return cast(is_max ? integer_min(dtype) : integer_max(dtype), dtype);
  return cast(is_max ? -INFINITY : INFINITY, dtype);
}

Tensor scatter_reduce(Tensor x, int64_t axis, Tensor index, Tensor source, std::string_view reduce,
                      bool includes_self) {
  require(reduce == "sum" || reduce == "prod" || reduce == "mean" || reduce == "amax" ||
              reduce == "amin",
          "its reduction is unknown");
  if (!includes_self) x = scatter(x, axis, index, neutral(reduce, x.dtype()));
  if (reduce != "mean") return scatter_as(reduce, x, axis, index, source);
  const Tensor total = scatter_add(x, axis, index, source);
  const Tensor seen = scatter_add(full(x.shape(), 0, DType::Int64), axis, index, 1);
  const Tensor count = includes_self ? seen + 1 : maximum(seen, 1);
  if (!is_integer_or_bool(x.dtype())) return total / cast(count, x.dtype());
  return cast(call("aten::div.Tensor_mode", {cast(total, DType::Int64), count, "floor"}),
              x.dtype());
}

Tensor scatter_with(Tensor x, int64_t axis, Tensor index, Tensor source, std::string_view reduce) {
  require(reduce == "add" || reduce == "multiply", "its reduction is unknown");
  return scatter_as(reduce == "add" ? "sum" : "prod", x, axis, index, source);
}

Tensor combine(std::string_view reduce, Tensor a, Tensor b) {
  if (reduce == "sum") return a + b;
  if (reduce == "prod") return a * b;
  return reduce == "amax" ? maximum(a, b) : minimum(a, b);
}

Tensor reduce_axis(std::string_view reduce, Tensor x, int64_t axis) {
  if (reduce == "sum") return sum(x, {axis});
  if (reduce == "prod") return cast(call("aten::prod.dim_int", {x, axis}), x.dtype());
  return reduce == "amax" ? amax(x, {axis}) : amin(x, {axis});
}

/// Compares every index with every place, which needs memory for each such pair.
Tensor reduce_by_comparing(Tensor x, int64_t axis, Tensor index, Tensor source,
                           std::string_view reduce) {
  const Tensor places = iota(x.size(axis));
  const Tensor hits = unsqueeze(index, axis + 1) == along(places, axis + 1, x.rank() + 1);
  const Tensor spread = where(hits, unsqueeze(source, axis + 1), neutral(reduce, x.dtype()));
  const Tensor y = combine(reduce, corner(x, index, axis), reduce_axis(reduce, spread, axis));
  if (same(y.shape(), x.shape())) return y;
  return scatter(x, axis, expand(along(places, axis, x.rank()), y.shape()), y);
}

/// One slice of the index never names a place twice.
Tensor reduce_in_steps(Tensor x, int64_t axis, Tensor index, Tensor source,
                       std::string_view reduce) {
  return loop_over(index.size(axis), {x}, [&](Dim step, const Tensors& carried) {
    const Tensor at = narrow(index, axis, step, 1);
    const Tensor y = combine(reduce, gather(carried[0], axis, at), narrow(source, axis, step, 1));
    return Tensors{scatter(carried[0], axis, at, y)};
  })[0];
}

/// For a target that scatters but cannot reduce while doing so.
Tensor reduce_apart(Tensor x, int64_t axis, Tensor index, Tensor source, std::string_view reduce) {
  constexpr int64_t kMostPairs = 1 << 22;
  const bool is_small = surely(index.numel() * x.size(axis) <= kMostPairs && index.size(axis) > 0);
  return (is_small ? reduce_by_comparing : reduce_in_steps)(x, axis, index, source, reduce);
}

Tensor slice_scatter(Tensor x, Tensor source, int64_t axis, std::optional<Dim> start,
                     std::optional<Dim> end, Dim step) {
  axis = wrap_axis(axis, x.rank());
  const Dim length = slice(x, axis, start, end, step).size(axis);
  source = cast(source, x.dtype());
  if (source.rank() != x.rank() || source.size(axis).is(1)) {
    source = expand(source, resized(x, axis, length));
  } else {
    source = expand(source, resized(x, axis, source.size(axis)));
  }
  if (source.numel().is(0)) return x;
  if (source.size(axis).is(x.size(axis))) return source;
  return primitive("aten::slice_scatter",
                   {x, source, axis, start.value_or(0), end.value_or(INT64_MAX), step},
                   {x.dtype(), x.shape()});
}

Tensor replace_slice(Tensor x, Tensor source, int64_t axis, Dim start, Dim end, Dim step) {
  if (!step.is(1))
    return call("aten::index_copy",
                {x, axis, slice(iota(x.size(axis)), 0, start, end, step), source});
  const Tensor before = slice(x, axis, 0, start);
  if (surely(end >= x.size(axis))) return cat({before, source}, axis);
  const Dim resume = before.size(axis) + source.size(axis);
  return cat({before, source, narrow(x, axis, resume, x.size(axis) - resume)}, axis);
}

Tensor select_scatter(Tensor x, Tensor source, int64_t axis, Dim index) {
  axis = wrap_axis(axis, x.rank());
  const Dim start = surely(index >= 0 || index < -1) ? index : index % x.size(axis);
  const Tensor part = unsqueeze(source, axis);
  if (index.is(-1)) return slice_scatter(x, part, axis, index, {}, 1);
  return slice_scatter(x, part, axis, start, start + 1, 1);
}

}  // namespace

void add_scatter_rules(RuleSet& rules) {
  rules.define("aten::scatter.src", scatter);
  rules.define("aten::scatter.value", scatter);
  rules.define("aten::scatter_add", scatter_add);
  rules.add(
      "aten::scatter_add",
      [](Tensor x, int64_t axis, Tensor index, Tensor source) {
        return reduce_apart(x, axis, index, source, "sum");
      },
      Promote::Halves);
  rules.define("aten::scatter_reduce.two", scatter_reduce);
  rules.add("aten::scatter_reduce.two", reduce_apart, Promote::Halves).also_complex();
  rules.add("aten::scatter.reduce", scatter_with).also_complex();
  rules.add("aten::scatter.value_reduce", scatter_with).also_complex();
  rules.define("aten::slice_scatter", slice_scatter);
  rules.add("aten::slice_scatter", replace_slice).also_complex();
  rules.add("aten::select_scatter", select_scatter).also_complex();
}

}  // namespace pt2c
