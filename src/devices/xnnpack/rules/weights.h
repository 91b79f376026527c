#pragma once

// The operands of a linear layer or a convolution, as XNNPACK has kernels for them.

#include "devices/xnnpack/op.h"

namespace pt2c::xnnpack {

class LayerOperands {
 public:
  /// `channel_axis` is the axis of the call's weight that has the output channels.
  LayerOperands(const FusedCall& call, int64_t channel_axis, Dim channels);

  /// The weight as `view` of `weight()` has it, with the output channels along `channel_axis`.
  Tensor filter(const std::optional<Constant>& view, int64_t channel_axis) const;
  const Constant& weight() const { return stored(weight_, "weight"); }
  bool has_quantized_weight() const { return !scales_.empty(); }

  Tensor input;
  /// Whether `input` is floats that are still to get a scale of their own.
  bool is_dynamic = false;
  MaybeTensor bias;

 private:
  void read_weight(const Arg& operand, int64_t channel_axis, int64_t channels);
  Tensor bias_as_codes(const Arg& operand) const;

  Tensor weight_;
  /// For each output channel. Empty for a weight of floats.
  std::vector<double> scales_;
};

}  // namespace pt2c::xnnpack
