// `as_strided`, which addresses a tensor's memory rather than its axes.

#include <algorithm>

#include "ops/ops.h"

namespace pt2c {
namespace {

/// Where the elements of a strided view lie among those of `x`.
Tensor strided_positions(Tensor x, const Shape& shape, const Shape& strides, Dim offset) {
  require(shape.size() == strides.size(), "there are not as many strides as sizes");
  Tensor positions = cast(Tensor(offset), DType::Int64);
  Dim last = offset;
  for (size_t i = 0; i < shape.size(); ++i) {
    positions = iota(shape[i], 0, strides[i]) + unsqueeze(positions, -1);
    last = last + (shape[i] - 1) * strides[i];
  }
  require(product(shape).is(0) || (surely(offset >= 0) && possibly(last < x.numel())),
          "it addresses memory outside its operand");
  return positions;
}

/// The driver gives `x` in memory order, and an offset from its first element.
Tensor as_strided(Tensor x, const Shape& shape, const Shape& strides, std::optional<Dim> offset) {
  const Dim start = offset.value_or(0);
  const Tensor positions = strided_positions(x, shape, strides, start);
  if (product(shape).is(0)) return full(shape, 0, x.dtype());
  // A view without gaps or overlaps is a permutation of a range.
  Ints order = axis_range(0, std::ssize(shape));
  const auto at = [](const Shape& sizes, int64_t axis) { return sizes[static_cast<size_t>(axis)]; };
  if (static_sizes(strides)) {
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return surely(at(strides, a) > at(strides, b)); });
  }
  Shape stored(shape.size());
  Dim count = 1;
  for (size_t i = shape.size(); i-- > 0; count = count * stored[i]) {
    stored[i] = at(shape, order[i]);
    if (!stored[i].is(1) && !at(strides, order[i]).is(count))
      return index_select(flatten(x), 0, positions);
  }
  return call("aten::movedim.intlist", {reshape(narrow(flatten(x), 0, start, count), stored),
                                        axis_range(0, std::ssize(shape)), order});
}

Tensor as_strided_scatter(Tensor x, Tensor source, const Shape& shape, const Shape& strides,
                          std::optional<Dim> offset) {
  return call("aten::put", {x, strided_positions(x, shape, strides, offset.value_or(0)), source});
}

}  // namespace

void add_strided_rules(RuleSet& rules) {
  rules.add("aten::as_strided", as_strided).also_complex();
  rules.alias("aten::as_strided_copy", "aten::as_strided");
  rules.add("aten::as_strided_scatter", as_strided_scatter).also_complex();
}

}  // namespace pt2c
