#pragma once

#include "formats/onnx/op.h"
#include "ops/nn/attention_operands.h"

namespace pt2c::onnx {

/// Keys and values that are a cache with new ones appended.
struct Cache {
  Tensor past_key;
  Tensor past_value;
  Tensor new_key;
  Tensor new_value;
};

/// Attention as ONNX's operators take it. They broadcast nothing but the mask, and want static
/// heads.
struct AttentionCall : AttentionOperands {
  /// Empty if the call that is being lowered does not fit them.
  static std::optional<AttentionCall> current();

  /// The bias, with a row for each query and a column for each key.
  MaybeTensor full_bias() const;
  /// From the operator's outputs to the call's result.
  Tensor finish(const Tensors& outputs) const;
  /// Of those outputs, if the operands have their heads side by side.
  std::vector<Shape> merged_shapes() const;

  std::optional<Cache> cache;
  std::optional<double> given_scale;
  /// Whether the caller's mask was of floats.
  bool has_float_mask = false;
};

/// From `[batch, heads, tokens, size]` to `[batch, tokens, heads * size]`.
Tensor merge_heads(Tensor x);

}  // namespace pt2c::onnx
