#pragma once

#include "base/text.h"
#include "ir/graph.h"

namespace pt2c::onnx {

/// Such as `Conv`, without its domain and its version.
inline std::string_view type_of(const Node& node) {
  return before(after(node.op->name, "::"), ".");
}

}  // namespace pt2c::onnx
