#pragma once

#include "formats/settings.h"
#include "passes/quantize_weights.h"

namespace pt2c::onnx {

struct LoweredModel {
  Lowered lowered;
  int opset;
  /// Whether callers may hand in its cache as a longer buffer.
  bool shares_cache = false;
  /// Null unless weights were to be quantised.
  std::shared_ptr<WeightQuantizer> quantizer = {};
};

/// All of a conversion but the write. Throws an Error if the settings are out of range.
LoweredModel lower(const Program& source, const Settings& settings,
                   std::vector<Attempt>* attempts = nullptr);

}  // namespace pt2c::onnx
