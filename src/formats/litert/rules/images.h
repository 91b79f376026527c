#pragma once

// The kernels of fused calls. Their images are channels-last.

#include "formats/litert/rules/codes.h"
#include "ops/vision/window.h"

namespace pt2c::litert {

/// The operand of a convolution or a pool, with the schema's Padding that is still to be added.
struct Padded {
  static constexpr int kSame = 0;
  static constexpr int kValid = 1;

  Tensor x;
  int mode = kValid;
};

/// Leaves the padding to the kernel if that `may_be_same` and fits; else pads with `filler`.
Padded padded(Tensor x, const Windows& windows, Scalar filler, bool may_be_same = true);
/// `op` with the options that convolutions and pools share.
Op sliding(Op op, int padding, const Windows& windows);

Tensor linear(const FusedCall& call);
Tensor convolution(const FusedCall& call);
Tensor max_pool(const FusedCall& call);
Tensor average_pool(const FusedCall& call);
Tensor resize_bilinear(const FusedCall& call);
Tensor resize_nearest(const FusedCall& call);
/// Of codes.
Tensor mean_over(const FusedCall& call, const Ints& axes);

}  // namespace pt2c::litert
