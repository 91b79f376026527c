#pragma once

// Affine quantisation: a code stands for the value `(code - zero_point) * scale`.

#include "ir/rules.h"

namespace pt2c {

// The primitives. Those named `By` take their scale and zero point as tensors.
inline constexpr std::string_view kQuantize = "quantized_decomposed::quantize_per_tensor";
inline constexpr std::string_view kQuantizeBy = "quantized_decomposed::quantize_per_tensor.tensor";
inline constexpr std::string_view kQuantizeChannels = "quantized_decomposed::quantize_per_channel";
inline constexpr std::string_view kDequantize = "quantized_decomposed::dequantize_per_tensor";
inline constexpr std::string_view kDequantizeBy =
    "quantized_decomposed::dequantize_per_tensor.tensor";
inline constexpr std::string_view kDequantizeChannels =
    "quantized_decomposed::dequantize_per_channel";
/// The two whose parameters may be constants, as a list of names.
inline constexpr std::string_view kDequantizers =
    "quantized_decomposed::dequantize_per_tensor quantized_decomposed::dequantize_per_channel";
inline constexpr std::string_view kChooseQuantizer = "quantized_decomposed::choose_qparams.tensor";

/// `pt2c::widen_codes(codes, dtype)` is a cast that a target may shield from constant folding, so
/// that integer weights stay integers.
inline constexpr std::string_view kWidenCodes = "pt2c::widen_codes";

/// `pt2c::observe(x, floor)` is `x`, at a place where calibration will quantise it. Nothing after
/// it tells the values below `floor` apart.
inline constexpr std::string_view kObserve = "pt2c::observe";

/// The formula itself, with no primitive around it. The operands broadcast.
Tensor values_of(Tensor codes, Tensor scale, MaybeTensor zero, DType dtype);

}  // namespace pt2c
