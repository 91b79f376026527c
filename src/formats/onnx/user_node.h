#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "ir/tensor.h"

namespace pt2c::onnx {

/// An ONNX node that the user asks for, with `--custom-op` or in an Overload.
struct UserNode {
  /// A standard operator, such as `Relu` or `ai.onnx::Relu`, or else `domain::Op`.
  std::string_view op;
  /// Real tensors, or None.
  Args inputs = {};
  std::vector<std::pair<std::string_view, Arg>> attributes = {};
};

bool is_node_name(std::string_view op);
/// Refuses an attribute that is no constant, and a standard operator whose schema does not fit.
Tensors emit(const UserNode& node, const Types& outputs);

}  // namespace pt2c::onnx
