#pragma once

#include <string>

#include "ir/graph.h"

namespace pt2c::onnx {

/// The first release of ONNX Runtime that runs the lowered graph, such as `1.20`.
std::string oldest_release(const Graph& graph, int opset);

}  // namespace pt2c::onnx
