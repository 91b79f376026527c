#pragma once

#include "calibration/integer_plan.h"
#include "calibration/samples.h"

namespace pt2c {

/// A pass over a graph with observers. All channels of a value share one scale, so a few large ones
/// leave the others few steps. This scales the small ones up, as far as that lowers the expected
/// error, and has the layers on both sides make up for it.
Lowered equalize_channels(const Program& program, const IntegerPlan& plan, const Calls& samples,
                          const Target& canonical);

}  // namespace pt2c
