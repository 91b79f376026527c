#include <algorithm>

#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

bool is_among(Tensor x, int64_t axis, const Ints& axes) {
  return std::any_of(axes.begin(), axes.end(), [&](int64_t each) { return x.wrap(each) == axis; });
}

Tensor mean_by_summing(Tensor x, const std::optional<Ints>& dim, bool keep_axes) {
  const Ints axes = reduced_axes(x, dim);
  return sum(x, axes, keep_axes) / reduced_count(x, axes);
}

/// Unlike `sum`, PyTorch's `mean` does not round its operand to a half that it is asked to give.
Tensor mean_as(MaybeDType dtype, Tensor x, const Ints& axes, bool keep_axes) {
  if (!dtype || *dtype == x.dtype()) return mean(x, axes, keep_axes);
  return cast(mean(cast(x, compute_type(*dtype)), axes, keep_axes), dtype);
}

Tensor any_by_counting(Tensor x, const std::optional<Ints>& dim, bool keep_axes) {
  return count_true(x, reduced_axes(x, dim), keep_axes) > 0;
}

/// For historical reasons, `any` and `all` keep uint8.
Tensor truth_reduction(Tensor (*reduce)(Tensor, const Ints&, bool), Tensor x,
                       const std::optional<Ints>& dim, bool keep_axes) {
  const Tensor y = reduce(x, dim.value_or(axis_range(0, x.rank())), keep_axes);
  return x.dtype() == DType::UInt8 ? cast(y, DType::UInt8) : y;
}

}  // namespace

Shape reduced_shape(Tensor x, const Ints& axes, bool keep_axes) {
  Shape shape;
  for (const int64_t axis : axis_range(0, x.rank())) {
    const bool is_reduced = is_among(x, axis, axes);
    if (!is_reduced || keep_axes) shape.push_back(is_reduced ? 1 : x.size(axis));
  }
  return shape;
}

Ints other_axes(Tensor x, const Ints& axes) {
  Ints others = axis_range(0, x.rank());
  std::erase_if(others, [&](int64_t axis) { return is_among(x, axis, axes); });
  return others;
}

Tensor as_rows(Tensor x, const Ints& axes) {
  Ints order = other_axes(x, axes);
  if (x.rank() > 0) order.insert(order.end(), axes.begin(), axes.end());
  Shape shape = reduced_shape(x, axes, false);
  shape.push_back(reduced_count(x, axes));
  return reshape(permute(x, order), shape);
}

Tensor for_summing(Tensor x, MaybeDType dtype) {
  return cast(x, dtype.value_or(is_integer_or_bool(x.dtype()) ? DType::Int64 : x.dtype()));
}

Tensor count_true(Tensor mask, const Ints& axes, bool keep_axes) {
  return sum(cast(mask, DType::Int64), axes, keep_axes);
}

Ints reduced_axes(Tensor x, const std::optional<Ints>& dim) {
  if (!dim || dim->empty() || x.rank() == 0) return axis_range(0, x.rank());
  Ints axes = *dim;
  for (int64_t& axis : axes) axis = x.wrap(axis);
  return axes;
}

Dim reduced_count(Tensor x, const Ints& axes) {
  Dim count = 1;
  for (const int64_t axis : axes) count = count * x.size(axis);
  return count;
}

Tensor reduction(std::string_view op, Tensor x, Ints axes, bool keep_axes) {
  const Shape shape = reduced_shape(x, axes, keep_axes);
  if (reduced_count(x, axes).is(1)) return reshape(x, shape);
  for (int64_t& axis : axes) axis = x.wrap(axis);
  std::sort(axes.begin(), axes.end());
  require(std::adjacent_find(axes.begin(), axes.end()) == axes.end(), "an axis is given twice");
  return primitive(op, {x, axes, keep_axes}, {x.dtype(), shape});
}

Tensor sum(Tensor x, const Ints& axes, bool keep_axes) {
  if (is_bool(x.dtype())) return any(x, axes, keep_axes);
  if (x.numel().is(0)) return full(reduced_shape(x, axes, keep_axes), 0, x.dtype());
  return reduction("aten::sum.dim_IntList", x, axes, keep_axes);
}

Tensor mean(Tensor x, const Ints& axes, bool keep_axes) {
  require(!is_integer_or_bool(x.dtype()), "a mean needs floating-point numbers");
  if (x.numel().is(0)) return full(reduced_shape(x, axes, keep_axes), NAN, x.dtype());
  return reduction("aten::mean.dim", x, axes, keep_axes);
}

Tensor amax(Tensor x, const Ints& axes, bool keep_axes) {
  return is_bool(x.dtype()) ? any(x, axes, keep_axes) : reduction("aten::amax", x, axes, keep_axes);
}

Tensor amin(Tensor x, const Ints& axes, bool keep_axes) {
  return is_bool(x.dtype()) ? all(x, axes, keep_axes) : reduction("aten::amin", x, axes, keep_axes);
}

Tensor any(Tensor x, const Ints& axes, bool keep_axes) {
  if (x.numel().is(0)) return full(reduced_shape(x, axes, keep_axes), false, DType::Bool);
  return reduction("aten::any.dims", cast(x, DType::Bool), axes, keep_axes);
}

Tensor all(Tensor x, const Ints& axes, bool keep_axes) { return !any(!x, axes, keep_axes); }

Tensor cumsum(Tensor x, int64_t axis) {
  if (x.size(axis).is(1)) return x;
  if (is_bool(x.dtype())) return cumsum(cast(x, DType::Int64), axis) > 0;
  return primitive("aten::cumsum", {x, x.wrap(axis)}, {x.dtype(), x.shape()});
}

Tensor matmul(Tensor a, Tensor b) {
  require(a.rank() > 0 && b.rank() > 0, "a matrix product needs at least vectors");
  require(a.dtype() == b.dtype(), "the factors differ in dtype");
  if (a.rank() == 1) return squeeze(matmul(unsqueeze(a, 0), b), b.rank() == 1 ? -1 : -2);
  if (b.rank() == 1) return squeeze(matmul(a, unsqueeze(b, 1)), -1);
  require(possibly(a.size(-1) == b.size(-2)), "the factors' inner sizes differ");
  Shape shape =
      broadcast_shape(sizes_between(a, 0, a.rank() - 2), sizes_between(b, 0, b.rank() - 2));
  shape.insert(shape.end(), {a.size(-2), b.size(-1)});
  if (a.size(-1).is(0)) return full(shape, 0, a.dtype());
  return primitive("aten::matmul", {a, b}, {a.dtype(), shape});
}

void add_core_reduce_rules(RuleSet& rules) {
  using Dims = const MaybeAxes&;
  rules.define("aten::sum.dim_IntList", [](Tensor x, Dims dim, bool keep, MaybeDType dtype) {
    return sum(for_summing(x, dtype), reduced_axes(x, dim), keep);
  });
  rules.define("aten::sum", [](Tensor x, MaybeDType dtype) {
    return sum(for_summing(x, dtype), reduced_axes(x, {}));
  });
  rules.define("aten::mean.dim", [](Tensor x, Dims dim, bool keep, MaybeDType dtype) {
    return mean_as(dtype, x, reduced_axes(x, dim), keep);
  });
  rules.define("aten::mean", [](Tensor x, MaybeDType dtype) {
    return mean_as(dtype, x, reduced_axes(x, {}), false);
  });
  rules.add("aten::mean.dim", mean_by_summing, Promote::Halves).also_complex();
  rules.define("aten::amax",
               [](Tensor x, Dims dim, bool keep) { return amax(x, reduced_axes(x, dim), keep); });
  rules.define("aten::amin",
               [](Tensor x, Dims dim, bool keep) { return amin(x, reduced_axes(x, dim), keep); });
  rules.define("aten::any.dims",
               [](Tensor x, Dims dim, bool keep) { return truth_reduction(any, x, dim, keep); });
  rules.define("aten::all.dims",
               [](Tensor x, Dims dim, bool keep) { return truth_reduction(all, x, dim, keep); });
  rules.alias("aten::_is_any_true", "aten::any");
  rules.alias("aten::_is_all_true", "aten::all");
  rules.define("aten::any", [](Tensor x) { return truth_reduction(any, x, {}, false); });
  rules.define("aten::all", [](Tensor x) { return truth_reduction(all, x, {}, false); });
  rules.define("aten::any.dim", [](Tensor x, int64_t axis, bool keep) {
    return truth_reduction(any, x, Ints{axis}, keep);
  });
  rules.define("aten::all.dim", [](Tensor x, int64_t axis, bool keep) {
    return truth_reduction(all, x, Ints{axis}, keep);
  });
  rules.add("aten::any.dims", any_by_counting);
  rules.define("aten::cumsum", [](Tensor x, int64_t axis, MaybeDType dtype) {
    return cumsum(for_summing(x, dtype), axis);
  });
  rules.define("aten::matmul", matmul);
}

}  // namespace pt2c
