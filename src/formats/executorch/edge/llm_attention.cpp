#include "formats/executorch/edge/llm_attention.h"

#include "ops/core/check.h"
#include "ops/nn/attention_operands.h"
#include "ops/ops.h"

namespace pt2c::edge {
namespace {

bool fits_kernel(const AttentionOperands& in) {
  for (const Tensor x : {in.query, in.key, in.value}) {
    if (x.rank() != 4 || x.dtype() != DType::Float32 || !x.size(0).is(in.query.size(0)) ||
        !x.size(1).is_static() || !x.size(3).is(in.query.size(3)) || x.numel().is(0))
      return false;
  }
  return same(in.key.shape(), in.value.shape()) && known_value(in.scale) &&
         (in.query.size(1) % in.key.size(1)).is(0);
}

/// The kernel wants tokens before heads. With each head of the keys as a batch of its own, a cache
/// is in that order as it lies.
Tensor by_kernel(const AttentionOperands& in, Scalar start, MaybeTensor bias) {
  const Dim batches = in.key.size(0) * in.key.size(1);
  const auto regrouped = [&](Tensor x) {
    return reshape(x, {batches, x.size(1) / in.key.size(1), x.size(2), x.size(3)});
  };
  const auto as_cache = [&](Tensor x) { return reshape(x, {batches, x.size(2), 1, x.size(3)}); };
  for (const Dim size : {batches, in.query.size(2), in.key.size(2)}) {
    // The kernel divides by these.
    if (may_be_zero(size)) check(Tensor(size) > 0, "attention gets no empty tensor");
  }
  const Tensor query = transpose(regrouped(in.query), 1, 2);
  const Tensor y = primitive(kLlmAttention,
                             {query, as_cache(in.key), as_cache(in.value), start, bias,
                              fixed_value(in.scale, "the scale")},
                             query.type());
  return reshape(transpose(y, 1, 2), in.query.shape());
}

}  // namespace

MaybeTensor llm_attention(const RuleArguments& args) {
  if (args.get<double>(4) > 0) return std::nullopt;
  const AttentionOperands in(args.get<Tensor>(0), args.get<Tensor>(1), args.get<Tensor>(2),
                             args.get<MaybeTensor>(3), args.get<bool>(5),
                             args.get<std::optional<double>>(6), args.get<bool>(7));
  // With no mask there is nothing for the kernel to skip, and XNNPACK is as fast.
  if (!fits_kernel(in) || !in.bias) return std::nullopt;
  const Dim queries = in.query.size(2);
  const Dim keys = in.key.size(2);
  if (const std::optional<Offset> last = in.band.last; last && in.band.is_whole && !in.band.first) {
    if (in.band.is_causal(queries, keys) && in.band.shows_each_query_a_key(queries, keys))
      return by_kernel(in, last->value(), {});
    if (last->varying) {
      const Tensor start = last->value();
      check((start >= 0) & (start <= Tensor(keys - queries)), "the positions lie inside the cache");
      return by_kernel(in, item(start), {});
    }
  }
  // Its mask is one matrix for all batches and heads.
  if (!in.bias->numel().is(queries * keys) || in.bias->rank() < 2 || !in.bias->size(-1).is(keys) ||
      !in.bias->size(-2).is(queries))
    return std::nullopt;
  return in.without_blind_rows(by_kernel(in, 0, reshape(*in.bias, {queries, keys})));
}

}  // namespace pt2c::edge
