#pragma once

// What the kernels on int8 and int16 codes have in common.

#include "formats/litert/op.h"
#include "ops/fused.h"

namespace pt2c::litert {

/// Refuses codes that the kernels do not take.
Quantization quantization_for(const Quantizer& quantizer);
/// The codes behind the dequantize that has these arguments. Refuses if there is none.
Tensor codes_of(const std::optional<Args>& dequantize);
/// The codes behind `operand` if the call's result is quantised, and else its floats.
Tensor operand_of(const FusedCall& call, const Arg& operand);
/// `codes` as the nearest that `wanted` has.
Tensor requantized(Tensor codes, const Quantizer& wanted);

/// What a fused call does to its result: a clamp, and then perhaps a quantisation.
class Ending {
 public:
  explicit Ending(const FusedCall& call);

  bool has_activation() const { return activation_ != 0; }
  /// Emits `op` with the activation, and then whatever of the clamp is left.
  Tensor emit(Op op, const Shape& shape) const;

 private:
  std::optional<Quantizer> quantizer_;
  /// Codes, if the result is.
  double low_;
  double high_;
  /// The schema's ActivationFunctionType.
  int activation_ = 0;
};

}  // namespace pt2c::litert
