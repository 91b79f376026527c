// The kernels for language models: quantised embeddings and attention.

#include "backends/executorch/edge/llm_attention.h"
#include "backends/executorch/edge/op.h"
#include "ops/core/check.h"
#include "ops/quantized/grouped.h"

namespace pt2c::edge {
namespace {

/// It reads the bytes that XNNPACK does for a tied layer.
MaybeTensor embedding(const Arg& packed, Tensor index) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  if (weight.zeros || index.numel().is(0)) return std::nullopt;
  const Tensor flat = cast(flatten(index), DType::Int64);
  // The kernels would read beyond their table.
  check(!any((flat < 0) | (flat >= weight.rows()), {0}), "each index of an embedding is in range");
  const bool has_bytes = weight.bits == 8;
  const Tensor codes =
      has_bytes ? constant_like(weight.codes, constant_of(weight.codes).with_sign_flipped())
                : weight.codes;
  const Tensor scales =
      has_bytes ? constant_like(weight.scales, constant_of(weight.scales).cast_to(DType::Float32))
                : weight.scales;
  const int64_t half = 1 << (weight.bits - 1);
  Tensor rows = Op(has_bytes ? "quantized_decomposed::embedding_byte.dtype"
                             : "quantized_decomposed::embedding_4bit.dtype",
                   {codes, scales, {}, -half, half - 1, flat, DType::Float32})
                    .shaped(DType::Float32, {flat.size(0), weight.padded_columns()});
  if (!has_bytes) {
    // This kernel takes the high bits of a byte for the first code.
    const Tensor pairs = reshape(rows, {flat.size(0), weight.padded_columns() / 2, 2});
    rows = reshape(index_select(pairs, 2, constant({1, 0})), rows.shape());
  }
  return reshape(weight.trimmed(rows), result_types()[0].shape);
}

Tensor attention(Tensor query, Tensor key, Tensor value, Scalar start, MaybeTensor bias,
                 double scale) {
  return Op("llama::custom_sdpa", {query, key, value, start, bias, 0.0, !bias, scale}).result();
}

}  // namespace

void add_language_rules(RuleSet& rules) {
  rules.add(kGroupedRows, embedding);
  rules.add(kLlmAttention, attention);
}

}  // namespace pt2c::edge
