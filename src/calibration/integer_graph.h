#pragma once

#include "calibration/integer_layers.h"

namespace pt2c {

/// A pass that makes a quantize and a dequantize of each observer, and gives the layers their
/// integer weights. The result is what PyTorch's own quantisers would export.
Lowered with_integers(const Program& program, const Quantizers& quantizers,
                      const std::map<const Node*, IntegerLayer>& layers, const Target& canonical);

}  // namespace pt2c
