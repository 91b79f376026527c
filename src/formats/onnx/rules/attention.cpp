// Softmax, attention and rotary embeddings.

#include "formats/onnx/rules/attention.h"

#include <limits>

#include "devices/accelerators/table.h"
#include "ops/nn/rotary.h"

namespace pt2c::onnx {
namespace {

Rule& add_softmax(RuleSet& rules, std::string_view op, std::string_view type) {
  return rules.add(op, [type](Tensor x, int64_t axis, bool half_to_float) -> MaybeTensor {
    if (x.rank() == 0 || !accelerators::device_has(type)) return {};
    if (half_to_float) x = cast(x, DType::Float32);
    return Op(type, {x}).with("axis", x.wrap(axis)).like(x);
  });
}

bool fits_attention(Tensor query, Tensor x, bool enable_gqa) {
  return x.rank() == 4 && !x.numel().is(0) && x.size(0).is(query.size(0)) &&
         x.size(1).is_static() && (enable_gqa || x.size(1).is(query.size(1)));
}

std::optional<Cache> cache_of(Tensor key, Tensor value) {
  Tensors parts;
  for (const Tensor x : {key, value}) {
    const Args* joined = made_by("aten::cat", x);
    if (joined == nullptr || (*joined)[0].items().size() != 2 || (*joined)[1] != Arg(2)) return {};
    for (const Arg& part : (*joined)[0].items()) parts.push_back(tensor_of(part));
  }
  if (!parts[0].size(2).is(parts[2].size(2))) return {};
  return Cache{parts[0], parts[2], parts[1], parts[3]};
}

/// Whether `merge_heads` only undoes what made `x`.
bool merges_freely(Tensor x) {
  const Args* moved = made_by("aten::permute", x);
  return x.size(3).is_static() &&
         (x.size(2).is(1) || (moved != nullptr && (*moved)[1] == Arg(Ints{0, 2, 1, 3})));
}

Tensor split_heads(Tensor x, Dim heads) {
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

MaybeTensor attention() {
  const std::optional<AttentionCall> in =
      has_operator("Attention") ? AttentionCall::current() : std::nullopt;
  if (!in) return {};
  const Cache parts = in->cache.value_or(Cache{{}, {}, in->key, in->value});
  // The operator's queries start where its past ends.
  const Dim past = in->key.size(2) - parts.new_key.size(2);
  const Band& band = in->band;
  // It takes a lone query for the last one, whatever the number of new keys.
  const bool is_causal = (!in->cache || parts.new_key.size(2).is(in->query.size(2))) &&
                         band.is_whole && !band.first && band.last && !band.last->varying &&
                         band.last->known.is(past);
  const bool is_merged =
      merges_freely(in->query) && merges_freely(parts.new_key) && merges_freely(parts.new_value);
  const auto given = [&](Tensor x) { return is_merged ? merge_heads(x) : x; };
  std::vector<Shape> shapes = in->merged_shapes();
  if (!is_merged) shapes[0] = resized(in->query, 3, in->value.size(3));
  return in->finish(Op("Attention", {given(in->query), given(parts.new_key), given(parts.new_value),
                                     is_causal ? MaybeTensor() : in->full_bias(), parts.past_key,
                                     parts.past_value})
                        .with("is_causal", is_causal ? Arg(1) : Arg())
                        .with("scale", in->given_scale)
                        .with("q_num_heads", is_merged ? in->query.size(1) : Arg())
                        .with("kv_num_heads", is_merged ? in->key.size(1) : Arg())
                        .outputs(shapes));
}

MaybeTensor rotary(Tensor x, Tensor cos, Tensor sin, bool is_interleaved) {
  if (!has_operator("RotaryEmbedding") || !x.size(1).is_static() || x.numel().is(0)) return {};
  const bool is_merged = merges_freely(x);
  const Tensor given = is_merged ? merge_heads(x) : x;
  const Shape table = resized(cos, 0, x.size(0));
  const Tensor y = Op("RotaryEmbedding", {given, expand(cos, table), expand(sin, table)})
                       .with("interleaved", is_interleaved ? Arg(1) : Arg())
                       .with("num_heads", is_merged ? x.size(1) : Arg())
                       .like(given);
  return is_merged ? split_heads(y, x.size(1)) : y;
}

}  // namespace

Tensor merge_heads(Tensor x) { return flatten(transpose(x, 1, 2), 2, 3); }

std::optional<AttentionCall> AttentionCall::current() {
  const RuleArguments args(current_operator(), current_arguments());
  const auto query = args.get<Tensor>(0);
  const auto mask = args.get<MaybeTensor>(3);
  const auto scale = args.get<std::optional<double>>(6);
  const bool enable_gqa = args.get<bool>(7);
  const auto stored_scale = static_cast<float>(scale.value_or(1));
  if (args.get<double>(4) > 0 || !std::isnormal(stored_scale) || stored_scale < 0) return {};
  for (const size_t i : {0, 1, 2}) {
    if (!fits_attention(query, args.get<Tensor>(i), enable_gqa)) return {};
  }
  const AttentionOperands in(query, args.get<Tensor>(1), args.get<Tensor>(2), mask,
                             args.get<bool>(5), scale, enable_gqa);
  if (!in.key.size(1).is(in.value.size(1))) return {};
  return AttentionCall{in, cache_of(in.key, in.value), scale, mask && !is_bool(mask->dtype())};
}

MaybeTensor AttentionCall::full_bias() const {
  if (!bias) return {};
  // ONNX Runtime gives zeros for a row of the lowest float, which PyTorch averages over.
  const Tensor safe = has_float_mask
                          ? where(*bias == -std::numeric_limits<float>::max(),
                                  std::nextafter(-std::numeric_limits<float>::max(), 0.0F), *bias)
                          : *bias;
  return expand(safe, broadcast_shape(safe.shape(), {query.size(2), key.size(2)}));
}

std::vector<Shape> AttentionCall::merged_shapes() const {
  std::vector<Shape> shapes{{query.size(0), query.size(2), query.size(1) * value.size(3)}};
  if (cache) shapes.insert(shapes.end(), {key.shape(), value.shape()});
  return shapes;
}

Tensor AttentionCall::finish(const Tensors& outputs) const {
  if (cache) {
    supersede(key, outputs[1]);
    supersede(value, outputs[2]);
  }
  Tensor y = outputs[0];
  const bool is_alike_for_heads =
      has_visible_key && has_visible_key->rank() == 4 && has_visible_key->size(1).is(1);
  if (y.rank() == 3 && is_alike_for_heads) {
    y = split_heads(y * squeeze(*has_visible_key, 1), query.size(1));
  } else {
    y = without_blind_rows(y.rank() == 3 ? split_heads(y, query.size(1)) : y);
  }
  return cast(y, tensor_of(current_arguments()[0]).dtype());
}

void add_attention_rules(RuleSet& rules) {
  add_softmax(rules, "aten::_softmax", "Softmax");
  // ONNX Runtime's float64 LogSoftmax rounds the sum to float32.
  add_softmax(rules, "aten::_log_softmax", "LogSoftmax").only(kFloatsUpTo32);
  rules.add("aten::scaled_dot_product_attention", attention).only(kFloatsUpTo32).arity.reset();
  rules.add(kRotary, rotary).only({DType::Float32});
}

}  // namespace pt2c::onnx
