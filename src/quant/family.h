#pragma once

// Operators by what they do, whichever dialect spells them.

#include <string_view>

#include "base/text.h"
#include "schema/operator.h"

namespace pt2c::quant {

/// The name that an operator's overloads share with its in-place and copying variants: `relu` of
/// `aten::relu_`, and `slice` of `aten::slice_copy.Tensor`. Empty unless it is PyTorch's.
std::string_view stem_of(const Operator& op);

/// The first of `rows` whose `stems`, separated by spaces, hold `stem`; or null.
template <typename Rows>
const typename Rows::value_type* row_for(std::string_view stem, const Rows& rows) {
  for (const auto& row : rows) {
    if (is_one_of(stem, row.stems)) return &row;
  }
  return nullptr;
}

enum class Family : uint8_t {
  Other,
  Quantize,
  Dequantize,
  // Those below are auxiliary: quantisers often leave them in the cluster of a neighbour.
  /// Keeps the elements in their row-major order.
  Reshape,
  /// Keeps the shape too, and may change the dim order.
  Copy,
  Permute,
  /// One that is commonly fused into the layer before it.
  Activation,
};

Family family_of(const Operator& op);

inline bool is_qdq(Family family) {
  return family == Family::Quantize || family == Family::Dequantize;
}
inline bool is_auxiliary(Family family) { return family >= Family::Reshape; }
inline bool keeps_elements(Family family) {
  return family == Family::Reshape || family == Family::Copy;
}

}  // namespace pt2c::quant
