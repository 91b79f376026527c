// Operators that find, take or replace the elements that a mask marks.

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor known_nonzero(const std::vector<Element>& mask, const Ints& sizes) {
  Ints places;
  int64_t count = 0;
  for (size_t i = 0; i < mask.size(); ++i) {
    if (mask[i].integer == 0) continue;
    ++count;
    auto stride = std::ssize(mask);
    for (const int64_t size : sizes) {
      stride /= size;
      places.push_back(static_cast<int64_t>(i) / stride % size);
    }
  }
  return constant(places, {count, std::ssize(sizes)});
}

/// The primitive takes a bool tensor that has axes.
Tensor nonzero(Tensor x) {
  if (x.numel().is(0)) return full({0, x.rank()}, 0, DType::Int64);
  if (x.rank() == 0) return narrow(nonzero(flatten(x)), 1, 0, 0);
  const Tensor mask = cast(x, DType::Bool);
  if (const auto known = known_elements(mask))
    return known_nonzero(*known, fixed(x.shape(), "a constant's size"));
  return primitive("aten::nonzero", {mask},
                   {DType::Int64, {data_dependent_size(x.numel()), x.rank()}});
}

Tensors nonzero_by_axis(Tensor x) {
  return call_many("aten::unbind.int", {nonzero(x.rank() == 0 ? flatten(x) : x), 1});
}

Tensor nonzero_static(Tensor x, Dim count, int64_t fill) {
  const Tensor filler = full({count, x.rank()}, fill, DType::Int64);
  return x.rank() == 0 ? filler : narrow(cat({nonzero(x), filler}, 0), 0, 0, count);
}

Tensor masked_select(Tensor x, Tensor mask) {
  const Shape shape = broadcast_shape({x, mask});
  return index_select(flatten(expand(x, shape)), 0, flatten(nonzero(flatten(expand(mask, shape)))));
}

Tensor masked_scatter(Tensor x, Tensor mask, Tensor source) {
  const Shape shape = broadcast_shape({x, mask});
  const Tensor seen = cumsum(cast(flatten(expand(mask, shape)), DType::Int64), 0);
  // Places before the first marked one need something to read, even from an empty source.
  const Tensor supply = cat({full({1}, 0, x.dtype()), flatten(source)}, 0);
  return where(cast(mask, DType::Bool), reshape(index_select(supply, 0, seen), shape), x);
}

/// The tuples of places that ascend, found among all tuples.
Tensor combinations(Tensor x, int64_t length, bool with_replacement) {
  constexpr int64_t kLongest = 64;
  require(length >= 0 && length <= kLongest, "the length of a combination is out of range");
  if (length == 0) return full({0}, 0, x.dtype());
  const auto places = [&](int64_t axis) { return along(iota(x.size(0)), axis, length); };
  Tensor ascends = full(places(0).shape(), true, DType::Bool);
  for (const int64_t axis : axis_range(1, length)) {
    const Tensor earlier = places(axis - 1);
    ascends = ascends & (with_replacement ? earlier <= places(axis) : earlier < places(axis));
  }
  return index_select(x, 0, nonzero(ascends));
}

}  // namespace

void add_masking_rules(RuleSet& rules) {
  rules.define("aten::nonzero", nonzero);
  rules.alias("aten::argwhere", "aten::nonzero");
  rules.add("aten::nonzero_numpy", nonzero_by_axis).also_complex();
  rules.alias("aten::where", "aten::nonzero_numpy");
  rules.add("aten::nonzero_static", nonzero_static).also_complex();
  rules.add("aten::masked_select", masked_select).also_complex();
  rules.add("aten::masked_scatter", masked_scatter).also_complex();
  rules.add("aten::combinations", combinations).also_complex();
}

}  // namespace pt2c
