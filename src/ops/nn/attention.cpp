// Scaled dot-product attention, under the names of all of PyTorch's kernels for it.

#include "ops/nn/attention_operands.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

using MaybeScale = std::optional<double>;

/// `(a * scale) @ b`. Heads of `a` that share one of `b` become further rows of a single product,
/// so `b` is never repeated.
Tensor product_by_head(Tensor a, Scalar scale, Tensor b, bool shares_heads) {
  if (!shares_heads || a.rank() < 3 || b.rank() < 3 || a.size(-3).is(b.size(-3)))
    return matmul(a * scale, b);
  Shape stacked = sizes_between(a, 0, a.rank() - 3);
  stacked.insert(stacked.end(), {b.size(-3), a.size(-3) / b.size(-3) * a.size(-2), a.size(-1)});
  const Tensor y = matmul(reshape(a, stacked) * scale, b);
  Shape by_head = sizes_between(y, 0, y.rank() - 3);
  by_head.insert(by_head.end(), {a.size(-3), a.size(-2), b.size(-1)});
  return reshape(y, by_head);
}

Tensor scores_of(const AttentionOperands& in) {
  const Tensor scores =
      product_by_head(in.query, in.scale, transpose(in.key, -2, -1), in.shares_heads);
  return in.bias ? scores + *in.bias : scores;
}

}  // namespace

Tensors attend(const AttentionOperands& in, double dropout, DType dtype) {
  Tensor weights = call("aten::_softmax", {scores_of(in), -1, false});
  if (dropout > 0) weights = call("aten::dropout", {weights, dropout, true});
  const Tensor y = product_by_head(weights, 1, in.value, in.shares_heads);
  return {cast(in.without_blind_rows(y), dtype), cast(in.without_blind_rows(weights), dtype)};
}

namespace {

Tensor attention(Tensor query, Tensor key, Tensor value, MaybeTensor mask, double dropout,
                 bool is_causal, MaybeScale scale, bool enable_gqa) {
  return attend({query, key, value, mask, is_causal, scale, enable_gqa}, dropout, query.dtype())[0];
}

Tensors math_attention(Tensor query, Tensor key, Tensor value, MaybeTensor mask, double dropout,
                       bool is_causal, MaybeTensor dropout_mask, MaybeScale scale,
                       bool enable_gqa) {
  require(!dropout_mask, "`dropout_mask` exists only for PyTorch's own tests");
  // This kernel adds even a mask of bools to the scores.
  if (mask && is_bool(mask->dtype())) mask = cast(*mask, query.dtype());
  return attend({query, key, value, mask, is_causal, scale, enable_gqa}, dropout, query.dtype());
}

/// What the fused kernels have in common. They all let heads share keys.
Tensor fused_attention(Tensor query, Tensor key, Tensor value, MaybeTensor mask, double dropout,
                       bool is_causal, MaybeScale scale) {
  return call("aten::scaled_dot_product_attention",
              {query, key, value, mask, dropout, is_causal, scale, true});
}

Tensors cpu_flash_attention(Tensor query, Tensor key, Tensor value, double dropout, bool is_causal,
                            MaybeTensor mask, MaybeScale scale) {
  const AttentionOperands in(query, key, value, mask, is_causal, scale, true);
  const Tensor log_sum = call("aten::logsumexp", {scores_of(in), Ints{-1}, true});
  return {fused_attention(query, key, value, mask, dropout, is_causal, scale),
          squeeze(in.without_blind_rows(log_sum), -1)};
}

// The further results of the GPU kernels are their private notes for the backward pass.

Tensor flash_attention(Tensor query, Tensor key, Tensor value, double dropout, bool is_causal,
                       bool /*return_debug_mask*/, MaybeScale scale) {
  require(!is_causal || surely(query.size(-2) == key.size(-2)),
          "its causal mask depends on the kernel unless there are as many keys as queries");
  return fused_attention(query, key, value, {}, dropout, is_causal, scale);
}

Tensor efficient_attention(Tensor query, Tensor key, Tensor value, MaybeTensor bias,
                           bool /*compute_log_sumexp*/, double dropout, bool is_causal,
                           MaybeScale scale) {
  return fused_attention(query, key, value, bias, dropout, is_causal, scale);
}

Tensor cudnn_attention(Tensor query, Tensor key, Tensor value, MaybeTensor bias,
                       bool /*compute_log_sumexp*/, double dropout, bool is_causal,
                       bool /*return_debug_mask*/, MaybeScale scale) {
  return fused_attention(query, key, value, bias, dropout, is_causal, scale);
}

}  // namespace

void add_attention_rules(RuleSet& rules) {
  rules.add("aten::scaled_dot_product_attention", attention);
  rules.add("aten::_scaled_dot_product_attention_math", math_attention);
  rules.add("aten::_scaled_dot_product_flash_attention_for_cpu", cpu_flash_attention);
  rules.add("aten::_scaled_dot_product_flash_attention", flash_attention);
  rules.add("aten::_scaled_dot_product_efficient_attention", efficient_attention);
  rules.add("aten::_scaled_dot_product_cudnn_attention", cudnn_attention);
}

}  // namespace pt2c
