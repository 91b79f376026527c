// Sorting, scattering and the experts of a mixture, with static sizes and no operator but
// comparisons, sums and gathers.

#include "devices/accelerators/rules.h"
#include "lowering/nan_checks.h"
#include "ops/calls.h"
#include "ops/pointwise/functions.h"
#include "ops/reduce/order.h"

namespace pt2c::accelerators {
namespace {

/// The largest table of comparisons.
constexpr int64_t kMostPairs = 1 << 22;

Tensor positions(Dim count) { return cast(iota(count), DType::Int32); }
Tensor count_true(Tensor x) { return sum(cast(x, DType::Int32), {-1}); }

/// Each element's place is the number of those that go before it.
Tensor order_by_counting(Tensor keys, Dim count, bool largest) {
  const Tensor places = positions(keys.size(-1));
  const Tensor own = unsqueeze(keys, -1);
  const Tensor other = unsqueeze(keys, -2);
  const Tensor is_before = (largest ? other > own : other < own) |
                           ((other == own) & (unsqueeze(places, 0) < unsqueeze(places, 1)));
  const Tensor is_at = unsqueeze(count_true(is_before), -2) == unsqueeze(positions(count), 1);
  return sum(cast(is_at, DType::Int32) * places, {-1});
}

Tensor order_by_elimination(Tensor keys, int64_t count, bool largest) {
  keys = maximum(largest ? keys : -keys, -float_limits(DType::Float32).largest);
  Tensors places;
  for (int64_t i = 0; i < count; ++i) {
    places.push_back(cast(argmax(keys, -1, true), DType::Int32));
    keys = where(places.back() == positions(keys.size(-1)), -INFINITY, keys);
  }
  return cat(places, -1);
}

/// A NaN ranks as infinity does.
std::optional<Tensors> ranked(Tensor x, Dim count, int64_t axis, bool largest) {
  constexpr int64_t kMostRounds = 64;
  if (x.rank() == 0 || x.numel().is(0) || !count.is_static() || count.is(0)) return {};
  const Tensor moved = move_axis(x, axis, -1);
  Tensor keys = reshape(moved, {moved.numel() / x.size(axis), x.size(axis)});
  if (is_floating(x.dtype())) keys = where(isnan(keys), INFINITY, keys);
  const bool is_short = surely(x.numel() * x.size(axis) <= kMostPairs);
  if (!is_short && (x.dtype() != DType::Float32 || count.constant_term() > kMostRounds)) return {};
  const Tensor rows = is_short ? order_by_counting(keys, count, largest)
                               : order_by_elimination(keys, count.constant_term(), largest);
  const Tensor order =
      cast(move_axis(reshape(rows, resized(moved, -1, count)), -1, axis), DType::Int64);
  return Tensors{gather(x, axis, order), order};
}

bool is_row_by_row(Tensor x, int64_t axis, Tensor index) {
  return x.rank() > 0 && !index.numel().is(0) &&
         same(resized(index, axis, x.size(axis)), x.shape()) &&
         surely(index.numel() * x.size(axis) <= kMostPairs);
}

/// `[rows, 1, elements]`.
Tensor rows_along(Tensor x, int64_t axis) {
  return reshape(move_axis(x, axis, -1), {x.numel() / x.size(axis), 1, x.size(axis)});
}

Tensor from_rows(Tensor rows, Tensor like, int64_t axis) {
  return move_axis(reshape(rows, move_axis(like, axis, -1).shape()), -1, axis);
}

/// `[rows, places, elements]`: whether the element of `index` names that place of `x`.
Tensor hits_of(Tensor x, int64_t axis, Tensor index) {
  guard(all((index >= 0) & (index < Tensor(x.size(axis))), axis_range(0, index.rank())),
        "each index is in range");
  return rows_along(index, axis) == unsqueeze(iota(x.size(axis)), 1);
}

MaybeTensor scatter_add(Tensor x, int64_t axis, Tensor index, Tensor source) {
  if (is_bool(x.dtype()) || !is_row_by_row(x, axis, index)) return {};
  return x +
         from_rows(sum(where(hits_of(x, axis, index), rows_along(source, axis), cast(0, x.dtype())),
                       {-1}),
                   x, axis);
}

/// Each place takes the last element of its own row that names it.
MaybeTensor scatter(Tensor x, int64_t axis, Tensor index, Tensor source) {
  if (!is_row_by_row(x, axis, index)) return {};
  const Tensor turns =
      cast(hits_of(x, axis, index), DType::Int32) * (positions(index.size(axis)) + 1);
  const Tensor last = from_rows(amax(turns, {-1}), x, axis);
  return where(last > 0,
               gather(source, axis,
                      cast(clamp_between(last - 1, 0, cast(index.size(axis) - 1, DType::Int32)),
                           DType::Int64)),
               x);
}

/// The rows of each expert fill blocks of one size, and each block gathers its expert's weight. At
/// most half of the work is padding.
MaybeTensor grouped_mm(Tensor rows, Tensor weights, MaybeTensor given_ends) {
  if (!given_ends || rows.rank() != 2 || weights.rank() != 3 || !static_sizes(rows.shape()) ||
      !static_sizes(weights.shape()) || rows.numel().is(0))
    return {};
  const Dim count = rows.size(0);
  const Dim experts = weights.size(0);
  const Dim block = ceil_div(count, experts);
  const Dim blocks = min(count, count / block + experts);
  const auto before = [&](Tensor ends) {
    return cat({full({1}, 0, DType::Int32), narrow(ends, 0, 0, experts - 1)}, 0);
  };
  const auto owners = [&](Dim items, Tensor ends) {
    return clamp_between(count_true(unsqueeze(ends, 0) <= unsqueeze(positions(items), 1)), 0,
                         cast(experts - 1, DType::Int32));
  };
  const auto picked = [](Tensor x, Tensor index, Dim size) {
    return index_select(x, 0,
                        cast(clamp_between(index, 0, cast(size - 1, DType::Int32)), DType::Int64));
  };
  const Tensor ends = cast(*given_ends, DType::Int32);
  const Tensor starts = before(ends);
  guard(all(starts <= ends, {0}), "the offsets of grouped_mm do not decrease");
  const Tensor width = cast(block, DType::Int32);
  // Qualcomm's NPU fails to compile a cumsum of this quotient.
  const Tensor is_up_to = positions(experts) <= unsqueeze(positions(experts), 1);
  const Tensor block_ends = cast(
      sum(truncated_div(ends - starts + width - 1, width) * cast(is_up_to, DType::Int32), {-1}),
      DType::Int32);
  // From a row's place among the blocks to its own.
  const Tensor shifts = starts - before(block_ends) * width;

  const Tensor owner = owners(blocks, block_ends);
  const Tensor sources = unsqueeze(picked(shifts, owner, experts), 1) +
                         reshape(positions(blocks * block), {blocks, block});
  const Args* view = made_by("aten::permute", weights);
  const Tensor factors = view != nullptr && calls::Permute{*view}.axes == Ints{0, 2, 1}
                             ? transpose(picked(tensor_of(view->front()), owner, experts), 1, 2)
                             : picked(weights, owner, experts);
  const Tensor products = flatten(matmul(picked(rows, sources, count), factors), 0, 1);
  const Tensor y = picked(products, positions(count) - picked(shifts, owners(count, ends), experts),
                          blocks * block);
  return where(unsqueeze(positions(count) < narrow(ends, 0, experts - 1, 1), 1), y,
               cast(0, y.dtype()));
}

}  // namespace

void add_sorting_rules(RuleSet& rules) {
  rules.add("aten::topk", ranked);
  rules.add("aten::sort", [](Tensor x, int64_t axis, bool descending) {
    return ranked(x, x.size(axis), axis, descending);
  });
}

void add_routing_rules(RuleSet& rules) {
  rules.add("aten::scatter.src", scatter);
  rules.add("aten::scatter_add", scatter_add);
  rules.add("aten::_grouped_mm", grouped_mm);
  rules.add("transformers::grouped_mm_fallback", grouped_mm);
}

}  // namespace pt2c::accelerators
