// `torch.onnx.ops`. At opset 23 the rules of ONNX write these as the same operators again.

#include "ops/nn/rotary.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor by_head(Tensor x, Dim heads) {
  if (x.rank() == 4) return x;
  require(x.rank() == 3 && possibly(heads > 0), "it needs a number of heads");
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

/// Undoes `by_head` of `original`.
Tensor like(Tensor original, Tensor x) {
  return original.rank() == 4 ? x : flatten(transpose(x, 1, 2), 2, 3);
}

Tensor rotary_embedding(Tensor given, Tensor cos, Tensor sin, MaybeTensor positions,
                        bool is_interleaved, Dim heads, Dim width) {
  const Tensor x = by_head(given, heads);
  if (width.is(0)) width = x.size(-1);
  const auto angles = [&](Tensor table) {
    return narrow(positions ? index_select(table, 0, *positions) : table, -1, 0, width / 2);
  };
  const Tensor turned =
      call(kRotary, {narrow(x, -1, 0, width), angles(cos), angles(sin), is_interleaved});
  return like(given, cat({turned, narrow(x, -1, width, x.size(-1) - width)}, -1));
}

Tensors attention(Tensor given, Tensor key, Tensor value, MaybeTensor mask, MaybeTensor past_key,
                  MaybeTensor past_value, bool is_causal, Dim key_heads, Dim query_heads,
                  int64_t scores_wanted, std::optional<double> scale, double cap) {
  const Tensor query = by_head(given, query_heads);
  key = past_key ? cat({*past_key, by_head(key, key_heads)}, 2) : by_head(key, key_heads);
  value = past_value ? cat({*past_value, by_head(value, key_heads)}, 2) : by_head(value, key_heads);
  const auto repeated = [&](Tensor x) {
    return call("aten::repeat_interleave.self_int", {x, query.size(1) / x.size(1), 1});
  };
  std::vector<Tensor> stages{matmul(query, transpose(repeated(key), 2, 3)) *
                             (scale ? Tensor(*scale) : reciprocal(sqrt(Tensor(query.size(3)))))};
  Tensor scores = stages[0];
  if (is_causal)
    scores = where(iota(key.size(2)) <= unsqueeze(iota(query.size(2)), 1), scores, -INFINITY);
  if (mask) scores = is_bool(mask->dtype()) ? where(*mask, scores, -INFINITY) : scores + *mask;
  stages.push_back(scores);
  stages.push_back(cap > 0 ? tanh(scores / cap) * cap : scores);
  stages.push_back(call("aten::_softmax", {stages[2], -1, false}));
  require(scores_wanted >= 0 && scores_wanted < std::ssize(stages),
          "it asks for no stage of the scores");
  const Tensor y = cap > 0 ? matmul(stages[3], repeated(value))
                           : call("aten::scaled_dot_product_attention",
                                  {query, key, value, mask, 0.0, is_causal, scale, true});
  return {like(given, y), key, value, stages[scores_wanted]};
}

}  // namespace

void add_onnx_operators_rules(RuleSet& rules) {
  rules.add("onnx::RotaryEmbedding.opset23", rotary_embedding);
  rules.add("onnx::Attention.opset23", attention);
}

}  // namespace pt2c
