// Quantised activations, and weights that are stored as integers.

#include <algorithm>

#include "formats/coreai/op.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/grouped.h"

namespace pt2c::coreai {
namespace {

constexpr DTypeSet kBytes = {DType::Int8, DType::UInt8};

bool holds(DType dtype, Tensor zero) {
  const Facts facts = facts_of(zero);
  return kBytes.contains(dtype) && is_constant(zero) &&
         facts.low >= static_cast<double>(integer_min(dtype)) &&
         facts.high <= static_cast<double>(integer_max(dtype));
}

/// The scale, the zero point, an offset and an axis.
Tensors affine(Tensor scale, Tensor zero, DType dtype) {
  return {reshape(cast(scale, DType::Float32), {}), reshape(cast(zero, dtype), {}),
          cast(0, DType::Float32), axis_operand(0)};
}

MaybeTensor quantize(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high, DType dtype) {
  if (!holds(dtype, zero) || x.rank() == 0 || possibly(x.numel() == 0)) return {};
  const Tensor codes =
      Op("quantize", {cast(x, DType::Float32)}, affine(scale, zero, dtype)).yielding(dtype).like(x);
  if (low <= integer_min(dtype) && high >= integer_max(dtype)) return codes;
  return clamp_between(codes, cast(low, dtype), cast(high, dtype));
}

Tensor splat(Tensor element, const Shape& shape, bool is_nibbles = false) {
  // The shape tells it from others of the same element.
  return emit(kSplat, {element, vector_of(shape)}, {element.dtype(), shape},
              is_nibbles ? Arg(kNibbles) : Arg());
}

/// Each of `scales` and `zeros` is for one block of `codes`.
Tensor from_blocks(Tensor codes, Tensor scales, Tensor zeros) {
  return emit("blockwise_shift_scale",
              {codes, scales, zeros, splat(cast(0, DType::Float32), scales.shape())},
              {DType::Float32, codes.shape()});
}

MaybeTensor dequantize_channels(Tensor codes, Tensor scales, MaybeTensor zeros, int64_t axis,
                                Dim /*low*/, Dim /*high*/, DType /*dtype*/, MaybeDType out_dtype) {
  if (!zeros) zeros = full(scales.shape(), 0, DType::Int64);
  if (!is_constant(codes) || !is_constant(scales) || !holds(codes.dtype(), *zeros) ||
      codes.rank() == 0 || out_dtype == DType::Float64)
    return {};
  Shape blocks(codes.shape().size(), 1);
  blocks[codes.wrap(axis)] = scales.numel();
  return cast(from_blocks(codes, reshape(cast(scales, DType::Float32), blocks),
                          reshape(cast(*zeros, codes.dtype()), blocks)),
              out_dtype);
}

MaybeTensor dequantize(Tensor codes, Tensor scale, Tensor zero, Dim low, Dim high, DType dtype,
                       MaybeDType out_dtype) {
  if (is_constant(codes))
    return dequantize_channels(codes, scale, zero, 0, low, high, dtype, out_dtype);
  if (!holds(codes.dtype(), zero) || codes.rank() == 0 || possibly(codes.numel() == 0) ||
      out_dtype == DType::Float64)
    return {};
  Tensors operands = affine(scale, zero, codes.dtype());
  operands.insert(operands.begin(), codes);
  return cast(emit("dequantize", operands, {DType::Float32, codes.shape()}), out_dtype);
}

MaybeTensor linear(Tensor x, const Arg& packed, MaybeTensor bias, int64_t rounding) {
  const GroupedWeight weight = GroupedWeight::from(packed);
  const bool is_nibbles = weight.bits == 4;
  if (static_cast<Rounding>(rounding) == Rounding::ByRow || (is_nibbles && weight.zeros)) return {};
  const Tensor codes = is_nibbles ? emit(kNibbles, {weight.codes},
                                         {DType::UInt8, {weight.rows(), weight.padded_columns()}})
                                  : weight.codes;
  const Tensor zeros = weight.zeros ? *weight.zeros
                                    : splat(cast(1 << (weight.bits - 1), DType::UInt8),
                                            weight.scales.shape(), is_nibbles);
  const Tensor values = from_blocks(codes, saturated(weight.scales, DType::Float32), zeros);
  return call("aten::linear", {x, weight.trimmed(values), bias});
}

}  // namespace

void add_quantized_rules(RuleSet& rules) {
  rules.add(kQuantize, quantize);
  rules.add(kDequantize, dequantize);
  rules.add(kDequantizeChannels, dequantize_channels);
  rules.add(kGroupedLinear, linear);
  rules.add(kWidenCodes, saturated);
}

}  // namespace pt2c::coreai
