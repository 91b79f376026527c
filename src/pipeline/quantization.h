#pragma once

// What the options ask of the quantiser and of calibration.

#include "calibration/calibrator.h"
#include "pt2c/convert.h"

namespace pt2c {

/// `options`, with what some of them imply. Throws an Error if they do not go together.
ConvertOptions with_quantization_settled(ConvertOptions options);

/// These take settled options. Each is empty unless the options call for it.
std::shared_ptr<WeightQuantizer> quantizer_for(const ConvertOptions& options,
                                               const WeightFormats& formats);
std::optional<CalibrationOptions> calibration_for(const ConvertOptions& options,
                                                  const WeightFormats& formats);
std::optional<Normalization> normalization_for(const ConvertOptions& options);

}  // namespace pt2c
