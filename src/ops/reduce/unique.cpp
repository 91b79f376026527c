// Distinct elements and slices. ONNX's Unique is of no use, as it merges NaN with other values.

#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/order.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

/// The first slice of each run of equal ones, the run that each slice is in, and the runs' lengths.
Tensors runs(Tensor x, int64_t axis) {
  const Tensor is_first = any(run_starts(x, axis), other_axes(x, {axis}));
  const Tensor starts = flatten(call("aten::nonzero", {is_first}));
  const Tensor bounds = cat({starts, full({1}, x.size(axis), DType::Int64)}, 0);
  return {index_select(x, axis, starts), cumsum(cast(is_first, DType::Int64), 0) - 1,
          narrow(bounds, 0, 1, starts.size(0)) - starts};
}

/// A stable sort by each element of the slices in turn, the least significant first.
Tensor lexicographic_order(Tensor x, int64_t axis) {
  const Tensor rows = as_rows(x, other_axes(x, {axis}));
  const Dim width = rows.size(1);
  return iterate(width, {iota(rows.size(0))}, [&](Dim step, const Tensors& order) {
    const Tensor keys = index_select(select(rows, 1, width - 1 - step), 0, order[0]);
    return Tensors{index_select(order[0], 0, sort(keys, 0)[1])};
  })[0];
}

Tensors sorted_runs(Tensor x, int64_t axis) {
  const Tensor order = x.rank() == 1 ? sort(x, 0)[1] : lexicographic_order(x, axis);
  Tensors found = runs(index_select(x, axis, order), axis);
  found[1] = call("aten::scatter.src", {order, 0, order, found[1]});
  return found;
}

/// Without an axis, results that were not asked for are empty.
Tensors among_elements(Tensors (*find)(Tensor, int64_t), Tensor x, bool with_inverse,
                       bool with_counts) {
  const Tensors found = find(flatten(x), 0);
  const Tensor nothing = full({0}, 0, DType::Int64);
  return {found[0], with_inverse ? reshape(found[1], x.shape()) : nothing,
          with_counts ? found[2] : nothing};
}

}  // namespace

void add_unique_rules(RuleSet& rules) {
  // On the CPU, PyTorch sorts whether or not it is asked to.
  rules.add("aten::_unique2", [](Tensor x, bool /*sorted*/, bool inverse, bool counts) {
    return among_elements(sorted_runs, x, inverse, counts);
  });
  rules.add("aten::_unique", [](Tensor x, bool /*sorted*/, bool inverse) {
    const Tensors found = among_elements(sorted_runs, x, inverse, false);
    return Tensors{found[0], found[1]};
  });
  rules.add("aten::unique_dim",
            [](Tensor x, int64_t axis, bool, bool, bool) { return sorted_runs(x, axis); });
  rules.add("aten::unique_consecutive",
            [](Tensor x, bool inverse, bool counts, std::optional<int64_t> axis) {
              return axis ? runs(x, *axis) : among_elements(runs, x, inverse, counts);
            });
  rules.add("aten::unique_dim_consecutive",
            [](Tensor x, int64_t axis, bool, bool) { return runs(x, axis); });
}

}  // namespace pt2c
