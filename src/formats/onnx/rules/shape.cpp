#include <algorithm>

#include "formats/indices.h"
#include "formats/onnx/op.h"
#include "ops/nn/experts.h"

namespace pt2c::onnx {
namespace {

/// The axes of `longer` to drop to get `shorter`, if they all have size 1.
std::optional<Ints> extra_unit_axes(const Shape& longer, const Shape& shorter) {
  Ints extra;
  size_t matched = 0;
  for (size_t i = 0; i < longer.size(); ++i) {
    if (matched < shorter.size() && longer[i].is(shorter[matched])) {
      ++matched;
    } else if (longer[i].is(1)) {
      extra.push_back(static_cast<int64_t>(i));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(extra) : std::nullopt;
}

/// `shape` as constants, where Reshape's 0 (as the input) and -1 (the rest) cover its dynamic
/// sizes.
std::optional<Ints> as_pattern(Shape shape, const Shape& input) {
  const bool may_be_empty = possibly(product(shape) == 0);
  bool copies = false;
  size_t open = 0;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].is(0)) return std::nullopt;
    if (shape[i].is_static()) continue;
    const bool is_copied = i < input.size() && shape[i].is(input[i]);
    shape[i] = is_copied ? 0 : -1;
    copies = copies || is_copied;
    open += is_copied ? 0 : 1;
  }
  // The rest is ambiguous if a copied size is 0.
  if (open > 1 || (open == 1 && copies && may_be_empty)) return std::nullopt;
  return static_sizes(shape);
}

/// Before opset 14, a size of 0 copies the input's, so Reshape must never be given one.
Tensor view_without_allowzero(Tensor x, Shape shape) {
  if (product(shape).is(0)) return full(shape, 0, x.dtype());
  const auto may_be_zero = [](Dim size) { return possibly(size == 0); };
  if (std::count_if(shape.begin(), shape.end(), may_be_zero) <= 1) {
    std::replace_if(shape.begin(), shape.end(), may_be_zero, -1);
    return Op("Reshape", {x, vector_of(shape)}).result();
  }
  Shape roomy = shape;
  for (Dim& size : roomy) size = max(size, 1);
  const Tensor filler = full({product(roomy) - x.numel()}, 0, x.dtype());
  x = reshape(cat({flatten(x), filler}, 0), roomy);
  for (const int64_t axis : axis_range(0, x.rank()))
    x = narrow(x, axis, 0, shape[static_cast<size_t>(axis)]);
  return x;
}

Tensor view(Tensor x, const Shape& shape) {
  if (const auto axes = extra_unit_axes(shape, x.shape()))
    return Op("Unsqueeze", {x, constant(*axes)}).result();
  if (const auto axes = extra_unit_axes(x.shape(), shape))
    return Op("Squeeze", {x, constant(*axes)}).result();
  if (const auto pattern = as_pattern(shape, x.shape()))
    return Op("Reshape", {x, constant(*pattern)}).result();
  if (target_opset() >= 14)
    return Op("Reshape", {x, vector_of(shape)}).with("allowzero", 1).result();
  return view_without_allowzero(x, shape);
}

Tensor broadcast(Tensor x, Shape shape) {
  // Expand broadcasts both ways, so a size that stays need not be computed.
  for (int64_t axis = -x.rank(); axis < 0; ++axis) {
    Dim& size = *(shape.end() + axis);
    if (size.is(x.size(axis))) size = 1;
  }
  return Op("Expand", {x, vector_of(shape)}).result();
}

Tensor take_range(Tensor x, int64_t axis, Dim start, Dim end, Dim step) {
  const Arg steps = step.is(1) ? Arg() : vector_of({step});
  return Op("Slice", {x, vector_of({start}), vector_of({end}), constant({axis}), steps}).result();
}

Tensor take(Tensor x, int64_t axis, Tensor index) {
  return Op("Gather", {x, index}).with("axis", axis).result();
}

Tensor take_elements(Tensor x, int64_t axis, Tensor index) {
  return Op("GatherElements", {x, from_start_only(index)}).with("axis", axis).result();
}

Tensors split_parts(Tensor x, const Shape& lengths, int64_t axis) {
  return Op("Split", {x, vector_of(lengths)}).with("axis", axis).results();
}

Tensors split_rows(Tensor x, Tensor counts) { return Op("Split", {x, counts}).results(); }

Tensor size_of(Tensor x, int64_t axis) {
  return select(Op("Shape", {x}).shaped({x.rank()}), 0, axis);
}

Tensor filled(const Shape& shape, Scalar value, DType /*dtype*/) {
  return Op("ConstantOfShape", {vector_of(shape)}).with("value", reshape(value, {1})).result();
}

Tensor range(Scalar start, Scalar end, Scalar step, DType /*int64*/) {
  // ONNX Runtime turns a Gather at a Range into a Slice, where a negative bound means another
  // thing.
  const auto may_be_negative = [](Scalar bound) {
    return possibly(bound.type().size.value_or(0) < 0);
  };
  if (may_be_negative(start) || may_be_negative(end))
    return -Op("Range", {-start, -end, -step}).result();
  return Op("Range", {start, end, step}).result();
}

}  // namespace

void add_shape_rules(RuleSet& rules) {
  rules.add("aten::view", view);
  rules.add("aten::permute", [](Tensor x, const Ints& axes) {
    return Op("Transpose", {x}).with("perm", axes).result();
  });
  rules.add("aten::expand", broadcast);
  rules.add("aten::slice.Tensor", take_range);
  rules.add("aten::select.int", take);
  rules.add("aten::index_select", [](Tensor x, int64_t axis, Tensor index) {
    return take(x, axis, from_start_only(index));
  });
  rules.add("aten::gather", take_elements);
  rules.add("aten::split_with_sizes", split_parts);
  rules.add(kSplitRows, split_rows);
  rules.add("aten::cat", [](const Tensors& parts, int64_t axis) {
    return Op("Concat", {parts}).with("axis", axis).result();
  });
  rules.add("aten::sym_size.int", size_of);
  rules.add("aten::full", filled);
  rules.add("aten::arange.start_step", range);
}

}  // namespace pt2c::onnx
