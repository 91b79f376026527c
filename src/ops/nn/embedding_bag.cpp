#include "ops/ops.h"

namespace pt2c {
namespace {

constexpr int64_t kSum = 0;
constexpr int64_t kMean = 1;
constexpr int64_t kMax = 2;

/// Combines `rows` with those of `start`, each with the one that `bags` names.
Tensor combine_into(Tensor start, Tensor bags, Tensor rows, std::string_view how) {
  const Tensor index = expand(along(bags, 0, rows.rank()), rows.shape());
  if (how == "sum") return call("aten::scatter_add", {start, 0, index, rows});
  return call("aten::scatter_reduce.two", {start, 0, index, rows, how});
}

/// The size of every bag, if `offsets` is known to cut `count` indices into equal ones.
std::optional<Dim> common_bag_size(Tensor offsets, Dim count) {
  if (const Args* narrowed = made_by("aten::_to_copy", offsets)) {
    const Tensor wide((*narrowed)[0].value());
    if (wide.dtype() == DType::Int64) offsets = wide;
  }
  if (const Args* range = made_by("aten::arange.start_step", offsets)) {
    const Dim size = (*range)[2].dim();
    const bool fits = (*range)[0] == Arg(0) && (offsets.numel() * size).is(count);
    return fits ? std::optional(size) : std::nullopt;
  }
  const auto starts = known_elements(offsets);
  if (!starts || starts->empty() || !(count % starts->size()).is(0)) return {};
  const Dim size = count / starts->size();
  for (size_t i = 0; i < starts->size(); ++i) {
    if (!(size * i).is((*starts)[i].integer)) return {};
  }
  return size;
}

/// The bag of each of `count` indices: one less than the number of bags that start up to it.
Tensor bag_of_each_index(Tensor starts, Dim count) {
  const Tensor opened =
      combine_into(full({count + 1}, 0, DType::Int64), starts, full_like(starts, 1), "sum");
  return cumsum(narrow(opened, 0, 0, count), 0) - 1;
}

/// An empty bag gives zeros. PyTorch keeps a NaN only if it is the first of its bag.
Tensor largest_in_bags(Tensor rows, Tensor bags, Dim bag_count) {
  const Dim count = rows.size(0);
  const Tensor first =
      combine_into(full({bag_count}, count, DType::Int64), bags, iota(count), "amin");
  const Tensor start =
      index_select(cat({rows, full({1, rows.size(1)}, 0, rows.dtype())}, 0), 0, first);
  const Tensor largest = combine_into(start, bags, where(isnan(rows), -INFINITY, rows), "amax");
  return where(isnan(start), start, largest);
}

Tensor embedding_bag(Tensor table, Tensor indices, Tensor offsets, bool /*scale_grad_by_freq*/,
                     int64_t mode, bool /*sparse*/, MaybeTensor weights, bool include_last_offset,
                     std::optional<int64_t> padding_index) {
  const DType dtype = table.dtype();
  indices = flatten(indices);
  const Dim count = indices.numel();
  const Dim width = table.size(1);
  const Dim bag_count = offsets.numel() - (include_last_offset ? 1 : 0);
  if (count.is(0) || bag_count.is(0)) return full({bag_count, width}, 0, dtype);
  Tensor rows = cast(index_select(table, 0, indices), compute_type(dtype));
  if (weights) rows = rows * unsqueeze(flatten(*weights), 1);

  const std::optional<Dim> size = common_bag_size(offsets, count);
  if (size && surely(*size > 0) && mode != kMax && !padding_index && !include_last_offset) {
    rows = reshape(rows, {bag_count, *size, width});
    return cast(mode == kSum ? sum(rows, {1}) : mean(rows, {1}), dtype);
  }

  // Bag number `bag_count` is a spare one, for the indices that belong to no other.
  const Dim with_spare = bag_count + 1;
  const Tensor by_offsets = bag_of_each_index(cast(offsets, DType::Int64), count);
  Tensor bags = include_last_offset ? minimum(by_offsets, bag_count - 1) : by_offsets;
  if (padding_index) bags = where(indices == Dim(*padding_index) % table.size(0), bag_count, bags);
  if (mode == kMax)
    return cast(narrow(largest_in_bags(rows, bags, with_spare), 0, 0, bag_count), dtype);

  // A last offset that stops short of the indices is heeded only by PyTorch's fast summing kernel.
  const bool has_fast_kernel = dtype != DType::Float64 && !padding_index;
  Tensor y = combine_into(full({with_spare, width}, 0, rows.dtype()),
                          has_fast_kernel ? by_offsets : bags, rows, "sum");
  if (mode == kMean) {
    const Tensor sizes =
        combine_into(full({with_spare}, 0, DType::Int64), bags, full_like(bags, 1), "sum");
    y = y / unsqueeze(maximum(sizes, 1), 1);
  }
  return cast(narrow(y, 0, 0, bag_count), dtype);
}

/// The kernel's own spelling, in which a negative `padding_index` means none.
Tensor embedding_bag_kernel(Tensor table, Tensor indices, Tensor offsets, bool scale_grad_by_freq,
                            int64_t mode, bool sparse, MaybeTensor weights,
                            bool include_last_offset, int64_t padding_index) {
  return embedding_bag(table, indices, offsets, scale_grad_by_freq, mode, sparse, weights,
                       include_last_offset,
                       padding_index < 0 ? std::nullopt : std::optional(padding_index));
}

}  // namespace

void add_embedding_bag_rules(RuleSet& rules) {
  // The further results, which only the backward pass needs, are not given.
  rules.add("aten::embedding_bag", embedding_bag);
  rules.add("aten::embedding_bag.padding_idx", embedding_bag);
  rules.add("aten::_embedding_bag", embedding_bag_kernel);
  rules.add("aten::_embedding_bag_forward_only", embedding_bag_kernel);
}

}  // namespace pt2c
