// The kernels for language models: quantised embeddings and attention.

#include "formats/executorch/edge/llm_attention.h"
#include "formats/executorch/edge/op.h"
#include "ops/core/check.h"
#include "ops/quantized/grouped.h"

namespace pt2c::edge {
namespace {

/// It reads the bytes that XNNPACK does for a tied layer. The kernel for 4 bits would abort at
/// their bfloat16 scales before ExecuTorch 1.4.
MaybeTensor embedding(const Arg& packed, Tensor index) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  if (weight.zeros || weight.bits != 8 || index.numel().is(0)) return std::nullopt;
  const Tensor flat = cast(flatten(index), DType::Int64);
  // The kernel would read beyond its table.
  check(!any((flat < 0) | (flat >= weight.rows()), {0}), "each index of an embedding is in range");
  const Tensor codes = constant_like(weight.codes, constant_of(weight.codes).with_sign_flipped());
  const Tensor scales =
      constant_like(weight.scales, constant_of(weight.scales).cast_to(DType::Float32));
  const Tensor rows = Op("quantized_decomposed::embedding_byte.dtype",
                         {codes, scales, {}, INT8_MIN, INT8_MAX, flat, DType::Float32})
                          .shaped(DType::Float32, {flat.size(0), weight.padded_columns()});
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
