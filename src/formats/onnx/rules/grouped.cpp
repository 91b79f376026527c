// A blocked DequantizeLinear before a MatMul, which ONNX Runtime fuses into its integer kernel.

#include "formats/onnx/rules/grouped.h"
#include "ir/builder.h"
#include "ir/compress.h"

namespace pt2c::onnx {
namespace {

/// Codes and scales with a row for each column of the weight.
struct Transposed {
  explicit Transposed(const GroupedWeight& weight) {
    const Constant& stored = constant_of(weight.codes);
    codes =
        constant_like(weight.codes, weight.bits == 4 ? transposed_nibbles(stored)
                                                     : stored.with_sign_flipped().permuted({1, 0}));
    scales = constant_like(weight.scales,
                           constant_of(weight.scales).cast_to(DType::Float32).permuted({1, 0}));
  }

  Tensor codes;
  Tensor scales;
};

Tensor dequantized(Tensor codes, Tensor scales, const GroupedWeight& weight, int64_t axis) {
  return Op("DequantizeLinear", {codes, scales})
      .with("axis", axis)
      .with("block_size", weight.group)
      .shaped(resized(scales, axis, weight.padded_columns()));
}

/// The fusion rounds `x` to 8 bits.
MaybeTensor linear(Tensor x, const Arg& packed, MaybeTensor bias, int64_t rounding) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  if (static_cast<Rounding>(rounding) != Rounding::Allowed || weight.zeros ||
      !has_block_kernel(weight))
    return std::nullopt;
  // The fusion fails the load if the weight belongs to an outer graph.
  if (Builder::current().is_in_nested_block()) return std::nullopt;
  const Transposed stored(weight);
  const Tensor y =
      Op("MatMul", {weight.padded(x), dequantized(stored.codes, stored.scales, weight, 0)})
          .result();
  return bias ? y + *bias : y;
}

/// Reads the bytes of the linear layer. Gather takes no 4-bit values. The Transpose is folded when
/// the model is loaded, which leaves the layer a weight of its own, as its fusion needs.
MaybeTensor tied_rows(const Arg& packed, Tensor index) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  if (!weight.is_tied || weight.bits != 8 || weight.zeros) return std::nullopt;
  const Transposed stored(weight);
  const auto pick = [&](Tensor all) {
    const Tensor by_row = Op("Transpose", {all}).shaped({all.size(1), all.size(0)});
    return index_select(by_row, 0, flatten(index));
  };
  const Tensor rows = dequantized(pick(stored.codes), pick(stored.scales), weight, 1);
  return reshape(weight.trimmed(rows), result_types()[0].shape);
}

}  // namespace

bool has_block_kernel(const GroupedWeight& weight) {
  return weight.group >= 16 && weight.group <= 256 && (weight.group & (weight.group - 1)) == 0;
}

void add_grouped_rules(RuleSet& rules) {
  rules.add(kGroupedLinear, linear).since(kFirstBlockedOpset);
  rules.add(kGroupedRows, tied_rows).since(kFirstBlockedOpset);
}

}  // namespace pt2c::onnx
