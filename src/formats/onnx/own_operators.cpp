#include "formats/onnx/own_operators.h"

#include "devices/accelerators/rules.h"
#include "formats/onnx/rules/attention.h"
#include "formats/onnx/rules/grouped.h"
#include "formats/onnx/user_node.h"
#include "ir/builder.h"
#include "ir/compress.h"
#include "passes/passes.h"

namespace pt2c::onnx {
namespace {

MaybeTensor zero_points(const GroupedWeight& weight) {
  if (!weight.zeros || weight.bits == 8) return weight.zeros;
  std::string codes = constant_of(*weight.zeros).bytes();
  for (char& code : codes) code = static_cast<char>(code - 8);
  const Ints sizes{weight.rows(), weight.groups()};
  return constant_like(*weight.zeros,
                       packed_nibbles(Constant::from_bytes(DType::Int8, sizes, codes)));
}

Tensor in_blocks(const GroupedWeight& weight) {
  return constant_like(weight.codes, constant_of(weight.codes)
                                         .reshaped({weight.rows(), weight.groups(),
                                                    weight.group * weight.bits / 8}));
}

Tensor float_scales(const GroupedWeight& weight) {
  return constant_like(weight.scales, constant_of(weight.scales).cast_to(DType::Float32));
}

MaybeTensor linear(Tensor x, const Arg& packed, MaybeTensor bias, int64_t rounding) {
  constexpr int kInFloat32 = 1;
  constexpr int kInInt8 = 4;
  const GroupedWeight weight = GroupedWeight::from(packed);
  if (!has_block_kernel(weight) || static_cast<Rounding>(rounding) == Rounding::ByRow ||
      x.rank() < 2)
    return std::nullopt;
  const bool may_round = static_cast<Rounding>(rounding) == Rounding::Allowed;
  return emit({"com.microsoft::MatMulNBits",
               {x, in_blocks(weight), float_scales(weight), zero_points(weight), {}, bias},
               {{"K", weight.columns},
                {"N", weight.rows()},
                {"bits", weight.bits},
                {"block_size", weight.group},
                {"accuracy_level", may_round ? kInInt8 : kInFloat32}}},
              result_types())[0];
}

/// Reads the bytes that a tied layer does.
MaybeTensor rows(const Arg& packed, Tensor index) {
  GroupedWeight weight = GroupedWeight::from(packed);
  if (!has_block_kernel(weight)) return std::nullopt;
  weight.codes = in_blocks(weight);
  weight.scales = float_scales(weight);
  return picked_rows(weight, index);
}

/// GenAI continues only one sequence with several tokens, and so needs no `kTakesLongBatches`.
template <bool kTakesLongBatches>
MaybeTensor attention() {
  std::optional<AttentionCall> in = AttentionCall::current();
  if (!in || !in->cache) return std::nullopt;
  if (is_for_device() && in->has_float_mask)
    accelerators::limit_mask(*in, tensor_of(current_arguments()[3]));
  const auto& [past_key, past_value, new_key, new_value] = *in->cache;
  const auto [batch, heads, tokens, size] =
      std::array{in->query.size(0), in->query.size(1), in->query.size(2), in->query.size(3)};
  const Dim total = in->key.size(2);
  if (!in->band.ends_at_query(tokens, total) || !new_key.size(2).is(tokens) || !size.is_static() ||
      !(size % 8).is(0) || !in->value.size(3).is(size))
    return std::nullopt;
  MaybeTensor bias = in->band.is_causal(tokens, total) ? MaybeTensor() : in->full_bias();
  while (bias && bias->rank() < 4) bias = unsqueeze(*bias, 0);
  Args inputs{merge_heads(in->query),
              merge_heads(new_key),
              merge_heads(new_value),
              past_key,
              past_value,
              full({batch}, total - 1, DType::Int32),
              cast(total, DType::Int32),
              {},
              {},
              {},
              bias};
  if (kTakesLongBatches && !batch.is(1) && !tokens.is(1)) {
    // Only with these lengths does it take several tokens after a past in each of several rows.
    constexpr size_t kQueryLengths = 16;
    inputs.resize(kQueryLengths);
    inputs.emplace_back(full({batch}, tokens, DType::Int32));
  }
  UserNode node{
      kGroupQueryAttention, inputs, {{"num_heads", heads}, {"kv_num_heads", in->key.size(1)}}};
  if (in->given_scale) node.attributes.emplace_back("scale", *in->given_scale);
  Types types;
  for (const Shape& shape : in->merged_shapes()) types.push_back({DType::Float32, shape});
  return in->finish(emit(node, types));
}

template <bool kTakesLongBatches>
void add_attention(RuleSet& rules) {
  rules.add(kAttention, attention<kTakesLongBatches>).only({DType::Float32}).arity.reset();
}

}  // namespace

const RuleSet& own_product_rules() {
  static const RuleSet kRules({[](RuleSet& rules) {
    rules.add(kGroupedLinear, linear);
    rules.add(kGroupedRows, rows);
  }});
  return kRules;
}

const RuleSet& own_attention_rules(bool is_for_genai) {
  static const RuleSet kForGenAi({add_attention<false>});
  static const RuleSet kForAnyCaller({add_attention<true>});
  return is_for_genai ? kForGenAi : kForAnyCaller;
}

}  // namespace pt2c::onnx
