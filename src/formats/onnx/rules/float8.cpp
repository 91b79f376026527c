#include "formats/onnx/op.h"

namespace pt2c::onnx {
namespace {

/// Halfway from the largest float8_e5m2 to the next power of two.
constexpr double kE5M2Overflow = 61440;

/// ONNX saturates unless it is told not to. PyTorch does so for float8_e4m3fn alone.
MaybeTensor to_float8(Tensor x, DType dtype) {
  if (!is_float8(dtype)) return {};
  x = cast(x, DType::Float32);
  // ONNX Runtime gives NaN for a finite value that rounds up to infinity.
  if (dtype == DType::Float8E5M2) x = where(abs(x) >= kE5M2Overflow, x * INFINITY, x);
  return Op("Cast", {x}).with("to", dtype).with("saturate", dtype == DType::Float8E4M3FN).result();
}

}  // namespace

void add_float8_rules(RuleSet& rules) { rules.add("aten::_to_copy", to_float8).since(19); }

}  // namespace pt2c::onnx
