#pragma once

#include "backends/settings.h"
#include "passes/legalise.h"

namespace pt2c::onnx {

struct LoweredModel {
  Lowered lowered;
  int opset;
};

/// All of a conversion but the write. Throws an Error if the settings are out of range.
LoweredModel lower(const Program& source, const Settings& settings,
                   std::vector<Attempt>* attempts = nullptr);

}  // namespace pt2c::onnx
