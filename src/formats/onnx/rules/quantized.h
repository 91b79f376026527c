#pragma once

#include "formats/onnx/op.h"

namespace pt2c::onnx {

/// The operands of a DequantizeLinear.
struct Quantized {
  Tensor codes;
  Tensor scale;
  Tensor zero;
  /// Empty if one scale serves the whole tensor.
  std::optional<int64_t> axis;
};

/// The `zero` in the dtype of the codes, if that surely holds it. PyTorch has it in any dtype.
MaybeTensor as_code(Tensor zero, DType dtype);

/// A DequantizeLinear to float32. Empty if ONNX has none for these operands.
MaybeTensor dequantize(const Quantized& x);

/// What `x` was dequantised from. Its elements may have been moved since, as by a transposition.
std::optional<Quantized> quantized_form(Tensor x);

/// `x` as plain arithmetic on its codes, which no fusion knows; or `x` if it has no codes.
Tensor spelled_out(Tensor x);

}  // namespace pt2c::onnx
