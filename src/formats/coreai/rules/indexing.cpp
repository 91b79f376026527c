// The gathers count a negative index from the end, and fail outside the axis. The scatters pass
// over such an index.

#include "devices/accelerators/rules.h"
#include "formats/coreai/op.h"
#include "formats/indices.h"

namespace pt2c::coreai {
namespace {

Tensor as_index(Tensor index) { return saturated(index, DType::Int32); }

/// Nothing says that a device fails.
Tensor to_gather(Tensor index, Dim size) {
  if (!is_for_device()) return as_index(from_start_only(index));
  return clamp_between(as_index(checked(index, size)), 0, reshape(vector_of({size - 1}), {}));
}

/// For indices that may count from the end.
IndexRun checked_run(Tensor x, const Indices& indices) {
  IndexRun run(indices);
  int64_t axis = run.first_axis;
  for (Tensor& index : run.tensors) {
    const Dim size = x.size(axis++);
    if (facts_of(index).low < 0) index = where(index < 0, index + size, index);
    checked(index, size);
  }
  return run;
}

/// The call's result may have a static size where `places` has one from the data.
Tensor gather_at(Tensor x, Tensor places) {
  Shape shape(places.shape().begin(), places.shape().end() - 1);
  shape.insert(shape.end(), x.shape().begin() + places.size(-1).constant_term(), x.shape().end());
  return reshape(Op("gather_nd", {x}, {places}).shaped(shape), result_types()[0].shape);
}

Tensor take(Tensor x, int64_t axis, Tensor index) {
  index = to_gather(index, x.size(axis));
  if (axis == 0) return gather_at(x, unsqueeze(index, -1));
  const Shape shape = resized(x, axis, index.numel());
  const Tensor places = expand(along(flatten(index), axis, x.rank()), shape);
  return reshape(Op("gather_along_axis", {x}, {places, axis_operand(axis)}).shaped(shape),
                 result_types()[0].shape);
}

/// The kernels want `index` as large as `x` along the other axes.
Tensor corner(Tensor x, int64_t axis, Tensor index) {
  for (const int64_t other : axis_range(0, x.rank())) {
    if (other != axis) x = narrow(x, other, 0, index.size(other));
  }
  return x;
}

Tensor take_elements(Tensor x, int64_t axis, Tensor index) {
  return Op("gather_along_axis", {corner(x, axis, index)},
            {to_gather(index, x.size(axis)), axis_operand(axis)})
      .result();
}

MaybeTensor index_get(Tensor x, const Indices& indices) {
  const IndexRun run = is_for_device() ? checked_run(x, indices) : IndexRun(indices);
  if (run.first_axis > 0) return {};
  return gather_at(x, as_index(coordinates(run.tensors, run.shape)));
}

MaybeTensor index_put(Tensor x, const Indices& indices, Tensor values, bool accumulates) {
  if (accumulates) return {};
  const Tensor places = as_index(put_coordinates(x, checked_run(x, indices), values));
  return if_any(
      values.numel(),
      [&] {
        return Op("scatter_nd", {x}, {places, values}).like(x);
      },
      x);
}

Tensor scatter(std::string_view mode, Tensor x, int64_t axis, Tensor index, Tensor source) {
  const Tensor part = corner(x, axis, index);
  const DType dtype = mode == "update"     ? x.dtype()
                      : is_bool(x.dtype()) ? DType::Int32
                                           : compute_type(x.dtype());
  const Tensors parameters{as_index(checked(index, x.size(axis))), cast(source, dtype),
                           axis_operand(axis)};
  const Tensor updated = cast(part, dtype);
  Op op("scatter_along_axis", {updated}, parameters);
  const Tensor y = cast(if_any(
                            index.numel(), [&] { return op.with(mode).like(part); }, updated),
                        x.dtype());
  if (part.is(x)) return y;
  const auto for_each_axis = [&](int64_t value) { return vector_of(Shape(x.rank(), value)); };
  return Op("slice_update", {x}, {for_each_axis(0), vector_of(y.shape()), for_each_axis(1), y})
      .like(x);
}

Tensor scatter_reduce(Tensor x, int64_t axis, Tensor index, Tensor source,
                      std::string_view reduce) {
  if (reduce == "prod") {
    const Tensor wide = is_integer(x.dtype()) ? cast(x, product_dtype(x.dtype())) : x;
    return cast(scatter("mul", wide, axis, index, source), x.dtype());
  }
  const Tensor y = scatter(reduce.substr(1), x, axis, index, source);
  if (!is_floating(x.dtype()) || !(facts_of(x).may_be_nan || facts_of(source).may_be_nan)) return y;
  // The kernel's minimum and maximum pass over a NaN.
  const auto flags = [](Tensor each) { return cast(isnan(each), DType::Int32); };
  return where(scatter("max", flags(x), axis, index, flags(source)) > 0, NAN, y);
}

}  // namespace

void add_indexing_rules(RuleSet& rules) {
  rules.add("aten::index_select", take);
  rules.add("aten::gather", take_elements);
  rules.add("aten::index.Tensor", index_get);
  rules.add("aten::index_put", index_put);
  rules.add("aten::scatter.src", [](Tensor x, int64_t axis, Tensor index, Tensor source) {
    return scatter("update", x, axis, index, source);
  });
  rules.add("aten::scatter_add", [](Tensor x, int64_t axis, Tensor index, Tensor source) {
    if (!is_integer(x.dtype())) return scatter("add", x, axis, index, source);
    return x + wrapping_sum(source, [&](Tensor terms) {
             return scatter("add", full(x.shape(), 0, terms.dtype()), axis, index, terms);
           });
  });
  rules.add("aten::scatter_reduce.two", scatter_reduce);
  rules.add("aten::nonzero", [](Tensor mask) {
    return accelerators::widened(Op("non_zero", {mask}).yielding(DType::Int32).result());
  });
}

}  // namespace pt2c::coreai
