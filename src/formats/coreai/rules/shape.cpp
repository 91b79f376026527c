#include <algorithm>

#include "analysis/facts.h"
#include "devices/accelerators/rules.h"
#include "formats/coreai/op.h"
#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/padding.h"

namespace pt2c::coreai {
namespace {

using accelerators::widened;

/// Rules that work between reshapes leave runs of them.
Tensor view(Tensor x, const Shape& shape) {
  const Node* earlier = Builder::current().graph().producer_of(x.id());
  if (earlier != nullptr && earlier->op->name == "coreai::reshape")
    x = tensor_of(NodeView(*earlier).operands()[0]);
  return same(x.shape(), shape) ? x : Op("reshape", {x}, {vector_of(shape)}).result();
}

Tensor transposed(Tensor x, const Ints& axes) {
  Ints order = axes;
  std::erase_if(order, [&](int64_t axis) { return x.size(axis).is(1); });
  if (std::ranges::is_sorted(order)) return reshape(x, result_types()[0].shape);
  return Op("transpose", {x}, {vector_of(to_shape(axes), DType::UInt32)}).result();
}

Tensor broadcast(Tensor x, const Shape& shape) {
  return Op("broadcast_to", {x}, {vector_of(shape, DType::UInt32)}).result();
}

/// The starts, ends and steps of a slice along one axis. The runtime clamps them as Python does.
Tensors window(Tensor x, int64_t axis, Dim start, Dim end, Dim step) {
  const auto for_all_axes = [&](Dim bound, int64_t others) {
    Shape all(x.shape().size(), others);
    all[axis] = bound.is_static()
                    ? std::clamp<int64_t>(bound.constant_term(), -INT32_MAX, INT32_MAX)
                    : bound;
    return vector_of(all);
  };
  return {for_all_axes(start, 0), for_all_axes(end, INT32_MAX), for_all_axes(step, 1)};
}

Tensor take_range(Tensor x, int64_t axis, Dim start, Dim end, Dim step) {
  return Op("slice", {x}, window(x, axis, start, end, step)).result();
}

Tensor put_range(Tensor x, Tensor source, int64_t axis, Dim start, Dim end, Dim step) {
  // This operator does not clamp a bound before the start.
  for (Dim* bound : {&start, &end}) {
    if (surely(*bound < 0)) *bound = max(*bound + x.size(axis), 0);
  }
  Tensors parameters = window(x, axis, start, end, step);
  parameters.push_back(source);
  return Op("slice_update", {x}, parameters).like(x);
}

Tensor join(Tensors parts, int64_t axis) {
  parts.insert(parts.begin(), axis_operand(axis));
  return emit("concat", parts, result_types()[0]);
}

MaybeTensor pad(Tensor x, const Shape& amounts, Tensor value) {
  // The kernel crashes on an empty tensor.
  if (may_be_zero(x.numel())) return {};
  Shape margins(2 * x.shape().size(), 0);
  for (const auto& [axis, before, after] : margins_of(x, amounts)) {
    if (possibly(before < 0) || possibly(after < 0)) return {};
    margins[2 * x.wrap(axis)] = before;
    margins[2 * x.wrap(axis) + 1] = after;
  }
  return Op("pad", {x}, {vector_of(margins, DType::UInt32), value}).with("constant").result();
}

/// The runtime holds an input to its static sizes.
Tensor given_size(Tensor input, int64_t axis) {
  if (input.size(axis).is_static()) return cast(Tensor(input.size(axis)), DType::Int64);
  return primitive("aten::sym_size.int", {input, axis}, {DType::Int64});
}

Tensor progression(Scalar start, Scalar /*end*/, Scalar step, DType /*int64*/) {
  const Dim length = result_types()[0].shape[0];
  const Tensors bounds{axis_operand(0), reshape(vector_of({length}), {}), axis_operand(1)};
  const Tensor counts = emit("range", bounds, {DType::Int32, {length}});
  import_facts(
      {.low = 0, .high = static_cast<double>(std::min<int64_t>(length.range().max, INT32_MAX))},
      counts);
  const Tensor steps = is_exactly(step, 1) ? widened(counts) : widened(counts) * step;
  return is_exactly(start, 0) ? steps : steps + start;
}

}  // namespace

void add_shape_rules(RuleSet& rules) {
  rules.add("aten::view", view);
  rules.add("aten::permute", transposed);
  rules.add("aten::expand", broadcast);
  rules.add("aten::slice.Tensor", take_range);
  rules.add("aten::slice_scatter", put_range);
  rules.add("aten::cat", join);
  rules.add("aten::constant_pad_nd", pad);
  rules.add("aten::flip", [](Tensor x, const Ints& axes) {
    return Op("reverse", {x}, {vector_of(to_shape(axes))}).like(x);
  });
  rules.add("aten::sym_size.int",
            [](Tensor x, int64_t axis) { return widened(select(sizes_of(x), 0, axis)); });
  rules.add(kMeasure, given_size);
  rules.add("aten::arange.start_step", progression);
}

}  // namespace pt2c::coreai
