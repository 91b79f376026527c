#pragma once

#include <map>

#include "calibration/integer_plan.h"
#include "calibration/samples.h"
#include "ops/fused.h"

namespace pt2c {

/// By the index of an observer's result.
using Quantizers = std::map<uint32_t, Quantizer>;

/// The scale and the zero point with the least squared error on the samples, for each observer.
/// Values that a kernel needs to have the same ones get them. Throws an Error if one is not finite.
Quantizers choose_quantizers(const Program& program, const IntegerPlan& plan, const Calls& samples);

/// What `x` is after it has been quantised and dequantised.
Array fake_quantized(const Array& x, const Quantizer& quantizer);

}  // namespace pt2c
