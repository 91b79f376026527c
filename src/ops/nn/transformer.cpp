// The fused inference paths of nn.MultiheadAttention and nn.TransformerEncoderLayer.

#include "ops/nn/linear.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// The output, and the attention weights if they are needed. `hidden` marks the keys to leave out.
Tensors multi_head_attention(Tensor query, Tensor key, Tensor value, int64_t width, int64_t heads,
                             Tensor in_weight, Tensor in_bias, Tensor out_weight, Tensor out_bias,
                             MaybeTensor hidden, bool need_weights, bool average_weights,
                             std::optional<int64_t> mask_type) {
  require(heads > 0, "there must be at least one head");
  const int64_t head_width = width / heads;
  const auto project = [&](Tensor x, int64_t part) {
    const Tensor y = linear_layer(x, narrow(in_weight, 0, part * width, width),
                                  narrow(in_bias, 0, part * width, width));
    return transpose(reshape(y, {x.size(0), x.size(1), heads, head_width}), 1, 2);
  };
  const Tensor scores = matmul(project(query, 0) * (1 / std::sqrt(static_cast<double>(head_width))),
                               transpose(project(key, 1), 2, 3));
  const Tensor weights = hidden ? call("aten::_masked_softmax", {scores, hidden, -1, mask_type})
                                : call("aten::_softmax", {scores, -1, false});
  const Tensor mixed = flatten(transpose(matmul(weights, project(value, 2)), 1, 2), 2, 3);
  const Tensor y = linear_layer(mixed, out_weight, out_bias);
  if (!need_weights) return {y, Tensor()};
  return {y, average_weights ? mean(weights, {1}) : weights};
}

Tensor encoder_layer(Tensor x, int64_t width, int64_t heads, Tensor in_weight, Tensor in_bias,
                     Tensor out_weight, Tensor out_bias, bool use_gelu, bool norm_first, double eps,
                     Tensor first_gain, Tensor first_shift, Tensor second_gain, Tensor second_shift,
                     Tensor up_weight, Tensor up_bias, Tensor down_weight, Tensor down_bias,
                     MaybeTensor hidden, std::optional<int64_t> mask_type) {
  const auto residual = [&](Tensor input, Tensor gain, Tensor shift, const auto& block) {
    const auto norm = [&](Tensor y) {
      return call("aten::layer_norm", {y, Ints{width}, gain, shift, eps});
    };
    return norm_first ? input + block(norm(input)) : norm(input + block(input));
  };
  x = residual(x, first_gain, first_shift, [&](Tensor y) {
    return multi_head_attention(y, y, y, width, heads, in_weight, in_bias, out_weight, out_bias,
                                hidden, false, false, mask_type)[0];
  });
  return residual(x, second_gain, second_shift, [&](Tensor y) {
    y = call(use_gelu ? "aten::gelu" : "aten::relu", {linear_layer(y, up_weight, up_bias)});
    return linear_layer(y, down_weight, down_bias);
  });
}

}  // namespace

void add_transformer_rules(RuleSet& rules) {
  rules.add("aten::_native_multi_head_attention", multi_head_attention);
  rules.add("aten::_transformer_encoder_layer_fwd", encoder_layer);
}

}  // namespace pt2c
