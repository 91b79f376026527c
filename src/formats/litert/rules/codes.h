#pragma once

// What the kernels on int8 and int16 codes have in common.

#include "formats/litert/op.h"
#include "ops/fused.h"

namespace pt2c::litert {

/// Refuses codes that the kernels do not take.
Quantization quantization_for(const Quantizer& quantizer);
/// The codes behind the dequantize that has these arguments. Refuses if there is none.
Tensor codes_of(const std::optional<Args>& dequantize);
/// `codes` as the nearest that `wanted` has.
Tensor requantized(Tensor codes, const Quantizer& wanted);

/// What a fused call does to its result: a clamp, and then perhaps a quantisation.
class Ending {
 public:
  explicit Ending(const FusedCall& call);

  /// For the operator's options: the schema's ActivationFunctionType.
  int activation() const { return activation_; }
  /// Emits `op`, and then whatever of the clamp is left.
  Tensor emit(Op op, const Shape& shape) const;

 private:
  std::optional<Quantizer> quantizer_;
  /// Codes, if the result is.
  double low_;
  double high_;
  int activation_ = 0;
};

}  // namespace pt2c::litert
