#pragma once

#include <vector>

#include "lowering/pattern.h"

namespace pt2c {

/// One number for each output channel of a layer.
using PerChannel = std::vector<double>;

/// The elements of a constant vector, `absent` for each of None. Refuses anything else.
PerChannel per_channel(const Arg& vector, int64_t channels, double absent);

/// `layer * scales + shifts`, as the same convolution or linear layer with another weight and bias.
/// Refuses unless those are float32 constants, and the weight serves no other layer.
Tensor with_channels_scaled(const Found& found, const Pattern& layer, const PerChannel& scales,
                            const PerChannel& shifts);

}  // namespace pt2c
