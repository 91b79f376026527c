#include "formats/indices.h"

#include "ir/facts.h"
#include "lowering/nan_checks.h"
#include "ops/ops.h"

namespace pt2c {

Tensor coordinates(Tensors indices, const Shape& shape) {
  for (Tensor& index : indices) index = expand(index, shape);
  return stack(indices, -1);
}

Tensor put_coordinates(Tensor x, const IndexRun& run, Tensor values) {
  const Shape shape = sizes_between(values, 0, run.first_axis + std::ssize(run.shape));
  Tensors all;
  for (const int64_t axis : axis_range(0, run.first_axis))
    all.push_back(along(iota(x.size(axis)), axis, std::ssize(shape)));
  all.insert(all.end(), run.tensors.begin(), run.tensors.end());
  return coordinates(all, shape);
}

Tensor from_start_only(Tensor index) {
  if (!has_checks() || facts_of(index).low >= 0) return index;
  return where(index < 0, INT32_MAX, index);
}

Tensor checked(Tensor index, Dim size) {
  const Facts facts = facts_of(index);
  if (facts.low >= 0 && size.is_static() && facts.high < static_cast<double>(size.constant_term()))
    return index;
  guard(!any((index < 0) | (index >= Tensor(size)), axis_range(0, index.rank())),
        "each index is in range");
  return index;
}

}  // namespace pt2c
