// Complex operators that only move or add elements, and so treat both parts alike.

#include "ops/complex/pairs.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Shape with_pair_axis(Shape shape) {
  shape.emplace_back(2);
  return shape;
}

Tensor view_pairs(Tensor z, const Shape& shape) {
  return from_pairs(reshape(to_pairs(z), with_pair_axis(shape)));
}

Tensor expand_pairs(Tensor z, const Shape& shape) {
  return from_pairs(expand(to_pairs(z), with_pair_axis(shape)));
}

Tensor permute_pairs(Tensor z, Ints axes) {
  axes.push_back(z.rank());
  return from_pairs(permute(to_pairs(z), axes));
}

Tensor slice_pairs(Tensor z, int64_t axis, Dim start, Dim end, Dim step) {
  return from_pairs(slice(to_pairs(z), axis, start, end, step));
}

Tensor cat_pairs(Tensors parts, int64_t axis) {
  for (Tensor& z : parts) z = to_pairs(z);
  return from_pairs(cat(parts, axis));
}

Tensor index_select_pairs(Tensor z, int64_t axis, Tensor index) {
  return from_pairs(index_select(to_pairs(z), axis, index));
}

Tensor where_pairs(Tensor condition, Tensor a, Tensor b) {
  return from_pairs(where(unsqueeze(condition, -1), to_pairs(a), to_pairs(b)));
}

Tensor sum_pairs(Tensor z, const Ints& axes, bool keep_axes) {
  return from_pairs(sum(to_pairs(z), axes, keep_axes));
}

Tensor gather_parts(Tensor z, int64_t axis, Tensor index) {
  return from_parts(gather(real_part(z), axis, index), gather(imaginary_part(z), axis, index));
}

}  // namespace

void add_complex_linear_rules(RuleSet& rules) {
  const auto add = [&](std::string_view op, auto rule) { rules.add(op, rule).only_complex(); };
  // These are primitives, whose axes count from the start and so hold for the pairs too.
  add("aten::view", view_pairs);
  add("aten::expand", expand_pairs);
  add("aten::permute", permute_pairs);
  add("aten::slice.Tensor", slice_pairs);
  add("aten::cat", cat_pairs);
  add("aten::index_select", index_select_pairs);
  add("aten::where.self", where_pairs);
  add("aten::sum.dim_IntList", sum_pairs);
  add("aten::cumsum", [](Tensor z, int64_t axis) { return from_pairs(cumsum(to_pairs(z), axis)); });
  add("aten::neg", [](Tensor z) { return from_pairs(-to_pairs(z)); });
  add("aten::add.Tensor", [](Tensor a, Tensor b) { return from_pairs(to_pairs(a) + to_pairs(b)); });
  add("aten::sub.Tensor", [](Tensor a, Tensor b) { return from_pairs(to_pairs(a) - to_pairs(b)); });
  add("aten::gather", gather_parts);
}

}  // namespace pt2c
