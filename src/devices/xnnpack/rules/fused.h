#pragma once

// The kernels for the calls of ops/fused.h. Where one refuses, the call is tried with less fused.

#include "devices/xnnpack/op.h"
#include "ops/quantized/stored_codes.h"

namespace pt2c::xnnpack {

Tensor linear(const FusedCall& call);
Tensor convolution(const FusedCall& call);
Tensor max_pool(const FusedCall& call);
Tensor average_pool(const FusedCall& call);
Tensor resize_bilinear(const FusedCall& call);
Tensor resize_nearest(const FusedCall& call);

/// The codes behind an inlined per-tensor dequantize, with their quantisation.
Tensor codes_of(const Arg& operand);
/// `op` with the call's clamp and the quantisation of its result.
Op finishing(Op op, const FusedCall& call);

}  // namespace pt2c::xnnpack
