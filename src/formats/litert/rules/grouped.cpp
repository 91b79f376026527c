// Linear layers and embeddings whose weights are codes with a scale for each row or group.

#include "ops/quantized/grouped.h"

#include <algorithm>
#include "formats/litert/builtins.h"
#include "formats/litert/op.h"
#include "ir/compress.h"

namespace pt2c::litert {
namespace {

/// A tied layer and embedding read the same bytes.
MaybeTensor table_of(const GroupedWeight& weight) {
  const Constant& codes = constant_of(weight.codes);
  const auto scales_as = [&](DType dtype) {
    return constant_like(weight.scales, constant_of(weight.scales).cast_to(dtype)).id();
  };
  const Constant& scales = constant_of(weight.scales);
  const auto is_usable = [](Element each) { return each.real > 0x1p-120 && each.real < 0x1p120; };
  if (weight.zeros ||
      !(scales.storage->is_derived() || std::ranges::all_of(scales.elements(), is_usable)))
    return {};
  if (weight.bits == 8 && weight.groups() == 1) {
    return as_quantized(constant_like(weight.codes, codes.with_sign_flipped()),
                        {.scales = scales_as(DType::Float32)});
  }
  // Only pt2c's own scales are known to fit float16.
  if (weight.bits == 8 || !constant_of(weight.scales).storage->is_derived()) return {};
  return as_quantized(constant_like(weight.codes, signed_nibbles(codes)),
                      {.scales = scales_as(DType::Float16), .block = weight.group});
}

/// The kernel rounds each row of `x` to 8 bits.
MaybeTensor linear(Tensor x, const Arg& packed, MaybeTensor bias, int64_t rounding) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  const MaybeTensor table = table_of(weight);
  if (!table || static_cast<Rounding>(rounding) != Rounding::Allowed) return {};
  return Op("FULLY_CONNECTED", {weight.padded(x)}, {*table, bias})
      .with("keep_num_dims", x.rank() != 2)
      .with("asymmetric_quantize_inputs", true)
      .since(weight.bits == 4 ? kFirstBlockwiseVersion : 12)
      .result();
}

MaybeTensor rows(const Arg& packed, Tensor index) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  const MaybeTensor table = table_of(weight);
  if (!table) return {};
  // The kernel fails beyond its table, and the cast must not bring an index back into it.
  const Tensor places = cast(clamp_between(flatten(index), -1, weight.rows()), DType::Int32);
  const Tensor picked = Op("EMBEDDING_LOOKUP", {places}, {*table})
                            .since(4)
                            .yielding(DType::Float32)
                            .shaped({index.numel(), weight.padded_columns()});
  return reshape(weight.trimmed(picked), result_types()[0].shape);
}

}  // namespace

void add_grouped_rules(RuleSet& rules) {
  rules.add(kGroupedLinear, linear);
  rules.add(kGroupedRows, rows);
}

}  // namespace pt2c::litert
