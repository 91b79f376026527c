#pragma once

#include <string_view>

#include "schema/operator.h"

namespace pt2c::onnx {

inline constexpr int kFirstOpset = 13;
inline constexpr int kDefaultOpset = 20;
inline constexpr int kFirstAttentionOpset = 23;
inline constexpr int kLastOpset = 23;

/// The number of `dtype` in a TensorProto. 0 where ONNX has none.
int element_type(DType dtype);

/// Its names are such as `onnx::Conv.22`, with the opset from which a signature holds.
const OperatorTable& operator_table();
/// Null if `opset` has no such operator.
const Operator* find_operator(std::string_view type, int opset);

}  // namespace pt2c::onnx
