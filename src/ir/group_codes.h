#pragma once

// Quantises one group of weights. Every sum has a fixed order, so that each processor gives the
// same bytes.

#include <cstddef>
#include <cstdint>
#include <span>

namespace pt2c {

/// The lengths of groups are multiples of this.
inline constexpr size_t kGroupLanes = 8;

struct GroupFormat {
  /// 4 or 8.
  int bits = 4;
  /// How many neighbours in a row share a scale.
  int64_t group = 32;
  /// A negative scale lets the extra negative code serve a group whose largest weight is positive.
  bool has_signed_scales = true;
  /// Whether float16 must hold each scale too.
  bool has_float16_scales = false;
};

/// The bfloat16 scale with the least squared error, where weight `i` counts `importance[i]` times.
/// NaN if a weight is not finite.
float best_scale(std::span<const float> weights, const float* importance,
                 const GroupFormat& format);

/// Sums of squares.
struct Loss {
  double error = 0;
  double signal = 0;
};

/// Writes codes that are offset by half their range. Of two 4-bit codes, the first has the low
/// bits.
Loss encode(std::span<const float> weights, float scale, int bits, std::byte* to);

}  // namespace pt2c
