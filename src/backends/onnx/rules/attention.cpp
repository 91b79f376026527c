// Softmax and attention.

#include <cfloat>

#include "backends/onnx/op.h"
#include "ops/nn/attention_operands.h"

namespace pt2c::onnx {
namespace {

Rule& add_softmax(RuleSet& rules, std::string_view op, std::string_view type) {
  return rules.add(op, [type](Tensor x, int64_t axis, bool half_to_float) -> MaybeTensor {
    if (x.rank() == 0) return {};
    if (half_to_float) x = cast(x, DType::Float32);
    return Op(type, {x}).with("axis", x.wrap(axis)).like(x);
  });
}

/// Attention broadcasts nothing but the mask, and wants static heads.
bool fits_attention(Tensor query, Tensor x, bool enable_gqa) {
  return x.rank() == 4 && !x.numel().is(0) && x.size(0).is(query.size(0)) &&
         x.size(1).is_static() && (enable_gqa || x.size(1).is(query.size(1)));
}

MaybeTensor attention(Tensor query, Tensor key, Tensor value, MaybeTensor mask, double dropout,
                      bool is_causal, std::optional<double> scale, bool enable_gqa) {
  if (!has_operator("Attention") || dropout > 0 || scale.value_or(1) <= 0) return {};
  for (const Tensor x : {query, key, value}) {
    if (!fits_attention(query, x, enable_gqa)) return {};
  }
  const bool is_only_causal = is_causal && !mask;
  const AttentionOperands in(query, key, value, mask, is_causal && mask, scale, enable_gqa);
  if (!in.key.size(1).is(in.value.size(1))) return {};
  MaybeTensor bias = in.bias;
  // ONNX Runtime gives zeros for a row of the lowest float, which PyTorch averages over.
  if (bias && !is_bool(mask->dtype()))
    bias = where(*bias == -FLT_MAX, std::nextafter(-FLT_MAX, 0.0F), *bias);
  if (bias) bias = expand(*bias, broadcast_shape(bias->shape(), {query.size(2), key.size(2)}));
  const Tensor y = Op("Attention", {in.query, in.key, in.value, bias})
                       .with("is_causal", is_only_causal ? Arg(1) : Arg())
                       .with("scale", scale)
                       .shaped(resized(query, 3, value.size(3)));
  return cast(in.without_blind_rows(y), query.dtype());
}

}  // namespace

void add_attention_rules(RuleSet& rules) {
  add_softmax(rules, "aten::_softmax", "Softmax");
  // ONNX Runtime's float64 LogSoftmax rounds the sum to float32.
  add_softmax(rules, "aten::_log_softmax", "LogSoftmax").only(kFloatsUpTo32);
  rules.add("aten::scaled_dot_product_attention", attention).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
