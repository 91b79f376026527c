#include "ops/reduce/long_sums.h"

#include <utility>

#include "ir/facts.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// Whole numbers whose sums float32 holds.
bool adds_exactly(Tensor x, Dim count) {
  const Facts facts = facts_of(x);
  return facts.is_whole &&
         facts.largest_magnitude() * static_cast<double>(count.range().max) <= 0x1p24;
}

Tensor with_zeros(Tensor x, int64_t axis, Dim before, Dim after) {
  Shape amounts(2 * static_cast<size_t>(x.rank() - axis - 1), 0);
  amounts.insert(amounts.end(), {before, after});
  return call("aten::constant_pad_nd", {x, amounts, 0});
}

/// How many rows a long axis is divided into. A short one that is dynamic stays one row.
Dim row_count(Dim length) {
  constexpr int64_t kColumns = kLongestRun / 4;
  if (const std::optional<int64_t> known = length.static_value()) {
    for (int64_t columns = kColumns; columns >= kColumns / 16; --columns) {
      if (*known % columns == 0) return *known / columns;
    }
  }
  return (length + kColumns) / kColumns;
}

Tensor in_stages(Tensor x, const Ints& axes, const Reduction& reduce, bool is_mean) {
  for (const int64_t axis : axes) {
    const Dim length = x.size(axis);
    if (length.is(1)) continue;
    if (!is_long_sum(x, {axis})) {
      x = reduce(x, {axis});
      continue;
    }
    const Dim rows = row_count(length);
    const Dim columns = ceil_div(length, rows);
    const Tensor table = reshape(with_zeros(x, axis, 0, rows * columns - length),
                                 {product(sizes_between(x, 0, axis)), rows, columns,
                                  product(sizes_between(x, axis + 1, x.rank()))});
    const Tensor row =
        rows.is_static() ? in_stages(table, {1}, reduce, is_mean) : reduce(table, {1});
    x = reshape(reduce(row, {2}), resized(x, axis, 1));
    if (is_mean) x = x * (cast(rows * columns, x.dtype()) / cast(length, x.dtype()));
  }
  return x;
}

}  // namespace

bool is_long_sum(Tensor x, const Ints& axes, int64_t terms) {
  constexpr int64_t kLanes = 8;
  const bool has_lanes = product(sizes_between(x, axes.back() + 1, x.rank())).is(1);
  const Dim count = reduced_count(x, axes);
  return x.dtype() == DType::Float32 && possibly(count > terms * (has_lanes ? kLanes : 1)) &&
         !adds_exactly(x, count);
}

Tensor sum_in_stages(Tensor x, const Ints& axes, const Reduction& sum) {
  return in_stages(x, axes, sum, false);
}

MaybeTensor accurate_mean(Tensor x, const Ints& axes, const Reduction& mean, const Reduction& sum,
                          int64_t longest_unrefined) {
  const bool is_long = is_long_sum(x, axes);
  const bool is_exact = x.dtype() == DType::Float32 && needs_exact_result(x);
  const auto once = [&](Tensor terms, const Ints& /*axes*/) {
    if (is_exact) {
      const Tensor total = is_long ? sum_in_stages(terms, axes, sum) : sum(terms, axes);
      return total / reduced_count(terms, axes);
    }
    return is_long ? in_stages(terms, axes, mean, true) : mean(terms, axes);
  };
  const bool may_cancel = current_demand().is_subtracted && x.dtype() == DType::Float32 &&
                          (longest_unrefined == 0 || is_long_sum(x, axes, longest_unrefined));
  if (may_cancel) return refined_mean(x, axes, once);
  return is_long || is_exact ? MaybeTensor(once(x, axes)) : std::nullopt;
}

Tensor refined_mean(Tensor x, const Ints& axes, const Reduction& mean) {
  const Tensor rough = mean(x, axes);
  return rough + mean(x - rough, axes);
}

Tensor centre_of(Tensor x, const Ints& axes) {
  const Demand outer = std::exchange(current_demand(), {.is_subtracted = true});
  const Tensor centre = mean(x, axes, true);
  current_demand() = outer;
  return centre;
}

bool is_short_cumsum(Tensor x, int64_t axis) {
  constexpr int64_t kLongestScan = 256;
  return x.dtype() != DType::Float32 || surely(x.size(axis) <= kLongestScan) ||
         adds_exactly(x, x.size(axis));
}

// Each round finds what every addition has lost, which is exact, and adds the running sum of that.
// The error shrinks by about `length / 2**26` in a round, and the last round starts so close that
// its own sums are exact.
Tensor compensated_cumsum(Tensor x, int64_t axis, const std::function<Tensor(Tensor)>& scan) {
  Tensor sums = scan(x);
  if (is_short_cumsum(x, axis)) return sums;
  const Dim length = x.size(axis);
  const int rounds = surely(length <= 1 << 10) ? 1 : surely(length <= 1 << 16) ? 2 : 3;
  for (int round = 0; round < rounds; ++round) {
    const Tensor lost = x - (sums - narrow(with_zeros(sums, axis, 1, 0), axis, 0, length));
    sums = sums + scan(where(abs(lost) < INFINITY, lost, 0));
  }
  return sums;
}

}  // namespace pt2c
