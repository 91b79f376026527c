#include "ops/nn/attention_operands.h"

#include <algorithm>
#include <unordered_set>

#include "ops/ops.h"

namespace pt2c {
namespace {

/// The first argument of the primitive `op`, if `x` is its result.
MaybeTensor source_of(std::string_view op, Tensor x) {
  const Args* args = made_by(op, x);
  return args != nullptr ? MaybeTensor((*args)[0].value()) : std::nullopt;
}

/// Undoes the copies by which a model gives each head of the query a key or value of its own.
Tensor without_repeated_heads(Tensor x) {
  const MaybeTensor repeated = x.rank() == 4 ? source_of("aten::view", x) : std::nullopt;
  const MaybeTensor heads = repeated ? source_of("aten::expand", *repeated) : std::nullopt;
  if (!heads || heads->rank() != 5) return x;
  const bool repeats_only_heads =
      same(heads->shape(), {x.size(0), heads->size(1), 1, x.size(2), x.size(3)}) &&
      same(repeated->shape(), resized(*heads, 2, repeated->size(2)));
  return repeats_only_heads ? squeeze(*heads, 2) : x;
}

bool hides(Element element, DType dtype) {
  return is_bool(dtype) ? element.integer == 0 : element.real == -INFINITY;
}

/// The tensors that every element of `x` is copied from. Empty if that is not known.
Tensors copied_from(Tensor x) {
  if (const Args* choice = made_by("aten::where.self", x))
    return {Tensor((*choice)[1].value()), Tensor((*choice)[2].value())};
  if (const Args* fill = made_by("aten::full", x)) return {Tensor((*fill)[1].value())};
  for (const std::string_view op : {"aten::view", "aten::expand", "aten::slice.Tensor"}) {
    if (const MaybeTensor source = source_of(op, x)) return {*source};
  }
  return {};
}

/// Whether the way that `mask` was made shows that it hides no key.
bool hides_nothing(Tensor mask) {
  // Both sides of a `where` may lead to one tensor, so there can be exponentially many paths.
  std::unordered_set<uint32_t> seen;
  Tensors pending{mask};
  while (!pending.empty()) {
    const Tensor x = pending.back();
    pending.pop_back();
    if (!seen.insert(x.id().index).second) continue;
    if (const auto elements = known_elements(x)) {
      const auto is_hidden = [&](Element each) { return hides(each, x.dtype()); };
      if (std::any_of(elements->begin(), elements->end(), is_hidden)) return false;
      continue;
    }
    const Tensors sources = copied_from(x);
    if (sources.empty()) return false;
    pending.insert(pending.end(), sources.begin(), sources.end());
  }
  return true;
}

}  // namespace

bool may_hide_a_whole_row(Tensor mask) {
  const auto elements = known_elements(mask);
  if (!elements) {
    return !hides_nothing(mask) && !(mask.rank() >= 2 && band_of(mask).shows_each_query_a_key(
                                                             mask.size(-2), mask.size(-1)));
  }
  const int64_t length = mask.size(-1).constant_term();
  for (auto row = elements->begin(); row != elements->end(); row += length) {
    if (std::all_of(row, row + length, [&](Element each) { return hides(each, mask.dtype()); }))
      return true;
  }
  return false;
}

AttentionOperands::AttentionOperands(Tensor queries, Tensor keys, Tensor values, MaybeTensor mask,
                                     bool is_causal, std::optional<double> given_scale,
                                     bool enable_gqa)
    : shares_heads(enable_gqa) {
  if (queries.rank() == 4 && keys.rank() == 4 && values.rank() == 4 &&
      queries.size(1).is(keys.size(1)) && queries.size(1).is(values.size(1))) {
    keys = without_repeated_heads(keys);
    values = without_repeated_heads(values);
    shares_heads = true;
  }
  const DType dtype = compute_type(queries.dtype());
  query = cast(queries, dtype);
  key = cast(keys, dtype);
  value = cast(values, dtype);
  scale = given_scale ? Scalar(*given_scale) : reciprocal(sqrt(Scalar(max(query.size(-1), 1))));

  // Adding the bias broadcasts it anyway.
  if (mask) mask = source_of("aten::expand", *mask).value_or(*mask);
  if (mask && is_bool(mask->dtype()) && hides_nothing(*mask)) mask.reset();
  const bool is_only_causal = is_causal && !mask;
  if (is_causal) {
    const Tensor is_past = iota(key.size(-2)) <= unsqueeze(iota(query.size(-2)), 1);
    if (!mask) {
      mask = is_past;
    } else {
      mask = is_bool(mask->dtype()) ? *mask & is_past : where(is_past, *mask, -INFINITY);
    }
  }
  if (!mask) return;
  const bool is_matrix =
      mask->rank() >= 2 && mask->size(-2).is(query.size(-2)) && mask->size(-1).is(key.size(-2));
  band = is_matrix ? band_of(*mask) : Band{.is_whole = false};

  const Tensor zero = cast(0, dtype);
  bias = is_bool(mask->dtype()) ? where(*mask, zero, -INFINITY) : cast(*mask, dtype);
  if (is_only_causal || !may_hide_a_whole_row(*mask)) return;
  const Tensor sees_a_key = any(is_bool(mask->dtype()) ? *mask : *bias != -INFINITY, {-1}, true);
  bias = is_bool(mask->dtype()) ? where(*mask, zero, where(sees_a_key, -INFINITY, zero))
                                : where(sees_a_key, *bias, zero);
  has_visible_key = cast(sees_a_key, dtype);
}

Tensor AttentionOperands::without_blind_rows(Tensor x) const {
  return has_visible_key ? x * *has_visible_key : x;
}

}  // namespace pt2c
