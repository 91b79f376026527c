#pragma once

#include "calibration/budget.h"
#include "passes/weight_plan.h"

namespace pt2c {

/// Chooses the types of `weights` within the budget, and rounds them against the samples. Returns
/// the loss on those that are held out.
std::vector<OutputLoss> calibrate_weights(const Program& program, const Samples& samples,
                                          const Budget& budget, std::span<PlannedWeight> weights);

}  // namespace pt2c
