#pragma once

#include "passes/legalise.h"
#include "pt2c/convert.h"

namespace pt2c::onnx {

struct LoweredModel {
  Lowered lowered;
  int opset;
};

/// All of a conversion but the write. Throws an Error if the options are out of range.
LoweredModel lower(const Program& source, const ConvertOptions& options,
                   std::vector<Attempt>* attempts = nullptr);

}  // namespace pt2c::onnx
