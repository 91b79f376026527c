#pragma once

#include "pipeline/format.h"

namespace pt2c::onnx {

struct LoweredModel {
  Lowered lowered;
  int opset;
  /// Whether callers may hand in its cache as a longer buffer.
  bool shares_cache = false;
};

/// At the opset that the user gives, or else the lowest that serves. Throws an Error if that is out
/// of range.
LoweredModel lower(const Program& source, const Pipeline& pipeline);

}  // namespace pt2c::onnx
