#pragma once

#include "ir/rules.h"

namespace pt2c {

// torchao's operators, which have a scale for each block of a tensor. They are primitives.
inline constexpr std::string_view kChooseAffine = "torchao::choose_qparams_affine";
inline constexpr std::string_view kQuantizeAffine = "torchao::quantize_affine";
inline constexpr std::string_view kDequantizeAffine = "torchao::dequantize_affine";

/// `x` through int8 and back, with a scale and a zero point for each row.
Tensor rounded_by_row(Tensor x);

}  // namespace pt2c
