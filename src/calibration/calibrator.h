#pragma once

// Quantisation from samples, as passes. It serves all the methods of one output.

#include "calibration/budget.h"
#include "calibration/integer_plan.h"
#include "passes/quantize_weights.h"

namespace pt2c {

struct CalibrationOptions {
  std::vector<std::string> paths;
  /// For images that go to a float input.
  std::optional<Normalization> normalization;
  Budget budget;
  /// Empty if only weights are quantised.
  std::optional<IntegerPlan> integers;
};

/// Takes the place of `WeightQuantizer::quantize`, and adds to that quantiser's report.
Lowered calibrate(const CalibrationOptions& options, WeightQuantizer& quantizer,
                  const Program& source, const Program& program, const Target& canonical);

}  // namespace pt2c
