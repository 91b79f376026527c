#include <algorithm>

#include "devices/xnnpack/op.h"
#include "ops/padding.h"

namespace pt2c::xnnpack {
namespace {

/// In a reshape, 0 is the size to infer; in a slice, it is the whole axis.
Ints with_zero_if_dynamic(const Shape& shape) {
  Ints sizes;
  for (const Dim size : shape) sizes.push_back(size.static_value().value_or(0));
  return sizes;
}

Tensor view(Tensor x, const Shape& shape) {
  require(std::ssize(shape) > kHighestRank || can_reshape_to(shape),
          "XNNPACK's reshapes have at most one dynamic size");
  x = for_picking(x);
  return Op("StaticReshape", {int64_t{std::ssize(shape)}, with_zero_if_dynamic(shape), x})
      .picking_from(x, shape);
}

Tensor transposed(Tensor x, const Ints& axes) {
  x = for_picking(x);
  return Op("StaticTranspose", {x.rank(), axes, x}).picking_from(x, result_types()[0].shape);
}

/// Every `step`th element is the first of a row of that length.
Tensor strided(Tensor x, int64_t axis, int64_t start, int64_t length, int64_t step) {
  const int64_t before = std::min(start, fixed(x.size(axis), "the sliced axis") - length * step);
  require(before >= 0, "its last step would leave the tensor");
  const Shape rows{product(sizes_between(x, 0, axis)) * length, step,
                   product(sizes_between(x, axis + 1, x.rank()))};
  const Tensor steps = reshape(narrow(x, axis, before, length * step), rows);
  return reshape(narrow(steps, 1, start - before, 1), resized(x, axis, length));
}

Tensor sliced(Tensor x, int64_t axis, int64_t start, Dim /*end*/, int64_t step) {
  const Shape shape = result_types()[0].shape;
  const int64_t size = fixed(x.size(axis), "the sliced axis");
  const int64_t length = fixed(shape[axis], "the length of the slice");
  start = start < 0 ? std::max<int64_t>(start + size, 0) : start;
  if (step > 1 && length > 1) return strided(x, axis, start, length, step);
  Ints offsets(shape.size());
  offsets[axis] = start;
  x = for_picking(x);
  return Op("StaticSlice", {x.rank(), offsets, with_zero_if_dynamic(shape), x})
      .picking_from(x, shape);
}

/// A longer list is joined from its start, so that lists which begin alike share that work.
Tensor joined(Tensors parts, int64_t axis) {
  constexpr std::string_view kKinds[] = {"Concatenate2", "Concatenate3", "Concatenate4"};
  constexpr size_t kMostParts = 4;
  while (parts.size() > kMostParts) {
    Tensors groups;
    for (auto first = parts.begin(); first != parts.end();) {
      const auto last = first + std::min<ptrdiff_t>(kMostParts, parts.end() - first);
      groups.push_back(cat({std::exchange(first, last), last}, axis));
    }
    parts = groups;
  }
  const Tensor first = for_picking(parts[0]);
  Args fields{axis};
  for (const Tensor part : parts)
    fields.emplace_back(part.dtype() == DType::Int8 ? as_quantized(part, quantization_of(first))
                                                    : part);
  fields.resize(1 + kMostParts);
  return Op(kKinds[parts.size() - 2], fields).picking_from(first, result_types()[0].shape);
}

Tensor padded(Tensor x, const Shape& pad, Tensor value) {
  Shape before(x.shape().size(), 0);
  Shape after = before;
  for (const Margin& margin : margins_of(x, pad)) {
    before[margin.axis] = margin.before;
    after[margin.axis] = margin.after;
  }
  return Op("StaticConstantPad", {before, after, fixed_value(value, "the padding"), x})
      .shaped(padded_shape(x, pad));
}

/// Multiplies by ones, of which there is a vector for each axis that grows.
Tensor expanded(Tensor x, const Shape& shape) {
  constexpr int64_t kMostOnes = 1 << 16;
  const int64_t rank = std::ssize(shape);
  for (int64_t axis = -1; axis >= -rank; --axis) {
    const Dim size = shape[rank + axis];
    if (axis >= -x.rank() && x.size(axis).is(size)) continue;
    const int64_t count = fixed(size, "a size that it expands to");
    require(count <= kMostOnes && (axis < -x.rank() || x.size(axis).is(1)),
            "it expands too far, or by what is known only at run time");
    Ints sizes(-axis, 1);
    sizes[0] = count;
    const Tensor ones = constant(std::vector<double>(count, 1), sizes, DType::Float32);
    x = Op("Multiply", {x, ones}).shaped(broadcast_shape({x, ones}));
  }
  return x;
}

}  // namespace

void add_movement_rules(RuleSet& rules) {
  rules.add("aten::view", view);
  rules.add("aten::permute", transposed);
  rules.add("aten::slice.Tensor", sliced);
  rules.add("aten::cat", joined);
  add_float_rule(rules.add("aten::constant_pad_nd", padded));
  add_float_rule(rules.add("aten::expand", expanded));
}

}  // namespace pt2c::xnnpack
