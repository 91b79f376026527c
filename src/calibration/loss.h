#pragma once

#include "pt2c/output.h"
#include "run/execution.h"

namespace pt2c {

/// For each float output of the model's own, over all calls.
std::vector<OutputLoss> losses_of(const Program& program, const std::vector<Arrays>& exact,
                                  const std::vector<Arrays>& quantized);

/// What `--max-loss` bounds.
double largest_loss(std::span<const OutputLoss> losses);
/// A measure in which the effects of several layers add up.
double damage_of(std::span<const OutputLoss> losses);

}  // namespace pt2c
