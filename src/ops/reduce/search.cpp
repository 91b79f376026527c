// Binary search, and membership.

#include "ops/ops.h"
#include "ops/reduce/order.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

/// Makes the place past the end of each row safe to read.
Tensor with_spare_element(Tensor rows) {
  return cat({rows, full(resized(rows, -1, 1), 0, rows.dtype())}, -1);
}

Tensor searchsorted(Tensor rows, Tensor values, bool as_int32, bool right,
                    std::optional<std::string_view> side, MaybeTensor sorter) {
  if (sorter) rows = gather(rows, -1, *sorter);
  const Tensor places = insertion_points(rows, values, right || side == "right");
  return as_int32 ? cast(places, DType::Int32) : places;
}

Tensor bucketize(Tensor values, Tensor boundaries, bool as_int32, bool right) {
  return searchsorted(boundaries, values, as_int32, right, {}, {});
}

Tensor is_member(Tensor x, Tensor set) {
  constexpr int64_t kMostComparedDirectly = 64;
  if (surely(set.numel() <= kMostComparedDirectly)) return any(unsqueeze(x, -1) == set, {-1});
  const Tensor sorted = sort(set, 0)[0];
  // A NaN would lead the search astray.
  const Tensor keys = is_floating(set.dtype()) ? where(isnan(sorted), INFINITY, sorted) : sorted;
  const Tensor place = insertion_points(keys, x, false);
  return (place < set.numel()) & (index_select(with_spare_element(sorted), 0, place) == x);
}

Tensor isin(Tensor x, Tensor set, bool /*assume_unique*/, bool invert) {
  const DType dtype = result_type({x, set});
  const Tensor found = is_member(cast(x, dtype), flatten(cast(set, dtype)));
  return invert ? !found : found;
}

}  // namespace

Tensor insertion_points(Tensor rows, Tensor values, bool after) {
  const DType dtype = result_type({rows, values});
  const Tensor padded = with_spare_element(cast(rows, dtype));
  const Tensor sought = cast(values, dtype);
  const Dim count = rows.size(-1);
  const Tensors whole{full(sought.shape(), 0, DType::Int64),
                      full(sought.shape(), count, DType::Int64)};
  return iterate_doubling(count + 1, whole, [&](Tensor /*span*/, const Tensors& range) {
    const Tensor middle = truncated_div(range[0] + range[1], 2);
    const Tensor probe =
        rows.rank() == 1 ? index_select(padded, 0, middle) : gather(padded, -1, middle);
    const Tensor goes_left = after ? probe > sought : probe >= sought;
    return Tensors{where(goes_left, range[0], minimum(middle + 1, range[1])),
                   where(goes_left, middle, range[1])};
  })[0];
}

void add_search_rules(RuleSet& rules) {
  for (const std::string_view op : {"aten::searchsorted.Tensor", "aten::searchsorted.Scalar"})
    rules.add(op, searchsorted);
  for (const std::string_view op : {"aten::bucketize.Tensor", "aten::bucketize.Scalar"})
    rules.add(op, bucketize);
  for (const std::string_view op :
       {"aten::isin.Tensor_Tensor", "aten::isin.Tensor_Scalar", "aten::isin.Scalar_Tensor"})
    rules.add(op, isin);
}

}  // namespace pt2c
