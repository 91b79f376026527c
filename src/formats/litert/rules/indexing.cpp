#include "ops/indexing.h"

#include <algorithm>
#include "devices/accelerators/rules.h"
#include "formats/indices.h"
#include "formats/litert/op.h"
#include "ir/builder.h"
#include "kernels/fold.h"
#include "ops/core/check.h"

namespace pt2c::litert {
namespace {

/// The kernels hold an index only to the whole tensor, and would reach into another row.
Tensor take(Tensor x, int64_t axis, Tensor index) {
  // The GPU takes only a vector of int32, and not two constants.
  constexpr int64_t kMostFolded = 1 << 18;
  if (is_constant(x) && is_constant(index) && (is_for_device() || kept_narrow(x).is(x)) &&
      !quantization_of(x)) {
    const int64_t most = std::clamp(x.numel().constant_term(), kMostFolded, kMostLookedUpElements);
    if (const auto rows = evaluate(current_operator(), current_arguments(), result_types()[0],
                                   Builder::current().graph(), most))
      return Builder::current().constant(*rows);
  }
  const bool is_static = static_sizes(result_types()[0].shape).has_value();
  if (is_static && index.rank() != 1)
    return reshape(index_select(x, axis, flatten(index)), result_types()[0].shape);
  if (!product(sizes_between(x, 0, axis)).is(1) || is_for_device()) checked(index, x.size(axis));
  if (is_constant(index)) index = accelerators::narrowed(index);
  // A device does not fail beyond its table.
  if (is_for_device() && !is_constant(index))
    index = clamp_between(index, 0, cast(x.size(axis) - 1, index.dtype()));
  // Only the rows that are picked are widened.
  const Tensor widened = kept_narrow(x);
  const std::optional<BuiltinNode> widening =
      widened.is(x) ? std::nullopt : producer_of(Builder::current().graph(), widened.id());
  // A device looks up only float32.
  const Tensor table = widening && !is_for_device() ? tensor_of(widening->inputs()[0]) : x;
  return cast(Op("GATHER", {table}, {index}).with("axis", axis).moving().result(), x.dtype());
}

/// For each element of `index`, the place in the flat `x` that it names along `axis`.
Tensor flat_places(Tensor x, int64_t axis, Tensor index) {
  const Shape strides = contiguous_strides(x.shape());
  Tensor places = checked(index, x.size(axis)) * strides[axis];
  for (const int64_t other : axis_range(0, x.rank())) {
    if (other != axis && !index.size(other).is(1))
      places = places + along(iota(index.size(other), 0, strides[other]), other, x.rank());
  }
  return places;
}

Tensor take_elements(Tensor x, int64_t axis, Tensor index) {
  return reshape(index_select(flatten(x), 0, flatten(flat_places(x, axis, index))), index.shape());
}

/// For each of `count` places, its last position among `places`; else a negative number.
Tensor last_turns(Tensor places, Dim count) {
  const Tensor turns = cast(iota(places.size(0)), DType::Int32);
  constexpr int64_t kMostPairs = 1 << 22;
  if (!is_for_device() || !surely(count * places.size(0) <= kMostPairs))
    return Op("UNSORTED_SEGMENT_MAX", {turns}, {places, vector_of({count})}).shaped({count});
  const Tensor hits = unsqueeze(places, 0) == unsqueeze(cast(iota(count), DType::Int32), 1);
  return amax(cast(hits, DType::Int32) * unsqueeze(turns + 1, 0), {1}) - 1;
}

/// `x`, where the slices along `axis` that the vector `places` names are those of `source`. LiteRT
/// only scatters by adding, so each slice of `x` looks up the last one that is to replace it.
Tensor overwrite(Tensor x, int64_t axis, Tensor places, Tensor source) {
  if (may_be_zero(places.size(0)))
    source = cat({source, narrow(x, axis, 0, min(x.size(axis), 1))}, axis);
  const Tensor last = last_turns(cast(places, DType::Int32), x.size(axis));
  return where(along(last >= 0, axis, x.rank()), index_select(source, axis, maximum(last, 0)), x);
}

Tensor scatter(Tensor x, int64_t axis, Tensor index, Tensor source) {
  const Tensor places = flatten(flat_places(x, axis, index));
  return reshape(overwrite(flatten(x), 0, places, flatten(source)), x.shape());
}

Tensor scatter_add(Tensor x, int64_t axis, Tensor index, Tensor source) {
  const DType dtype = is_floating(x.dtype()) ? compute_type(x.dtype()) : DType::Int64;
  require(dtype != DType::Float64, "LiteRT scatters no float64");
  const Tensor places =
      reshape(cast(flat_places(x, axis, index), DType::Int32), {index.numel(), 1});
  const Op op("SCATTER_ND", {places, flatten(cast(source, dtype)), vector_of({x.numel()})});
  return cast(cast(x, dtype) + reshape(op.outputs({{dtype, {x.numel()}}})[0], x.shape()),
              x.dtype());
}

MaybeTensor put(Tensor x, const Indices& indices, Tensor values, bool accumulates) {
  const IndexRun run(indices);
  if (accumulates || run.tensors.size() > 1) return {};
  const Dim size = x.size(run.first_axis);
  const Tensor index = flatten(run.tensors[0]);
  return overwrite(x, run.first_axis, checked(where(index < 0, index + size, index), size),
                   reshape(values, resized(x, run.first_axis, index.size(0))));
}

}  // namespace

void add_indexing_rules(RuleSet& rules) {
  rules.add("aten::index_select", take);
  rules.add("aten::gather", take_elements);
  rules.add("aten::scatter.src", scatter);
  rules.add("aten::scatter_add", scatter_add);
  rules.add("aten::index_put", put);
  rules.add("aten::nonzero",
            [](Tensor mask) { return Op("WHERE", {mask}).yielding(DType::Int64).result(); });
}

}  // namespace pt2c::litert
