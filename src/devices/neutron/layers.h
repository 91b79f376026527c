#pragma once

// The constraints on layers that have weights or windows.

#include "partition/layer.h"

namespace pt2c::npu::nxp {

inline constexpr DTypeSet kActivations = {DType::Int8, DType::UInt8};

/// The first operand and the result must be 8-bit codes.
void require_activations(Layer& layer);

void convolution(Layer& layer);
void linear(Layer& layer);
void bmm(Layer& layer);
void avg_pool(Layer& layer);
void max_pool(Layer& layer);
void adaptive_pool(Layer& layer);

}  // namespace pt2c::npu::nxp
