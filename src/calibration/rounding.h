#pragma once

// Rounds a layer's weights against its result, rather than each to its nearest step.
//
// With X the float model's inputs to the layer and Z the quantised model's, this minimises
// |W X - Q Z|. A ridge regression first moves W to make up for the layers before it. Then its
// columns are rounded one by one, and those that are left make up for each, as in GPTQ.

#include "ir/graph.h"
#include "kernels/array.h"

namespace pt2c {

/// What a weight may become: its group's scale, times an integer from `low` to `high`.
struct Grid {
  int64_t low;
  int64_t high;
  /// How many neighbours in a row share a scale. The last group is padded with zeros.
  int64_t group;
  /// `importance` has a factor for the error of each weight.
  std::function<float(int64_t row, std::span<const float> weights, const float* importance)> scale;
};

struct RoundedLayer {
  /// `[rows, groups]`.
  Array scales;
  /// To be added to the bias, if that was allowed.
  std::vector<float> bias_change;
  // Sums over the rows, for one place of the result.
  double signal = 0;
  double noise = 0;
};

/// Both replace the float32 elements of `weight`, which has a row for each output channel, by
/// their rounded values. `importance` may be empty.
RoundedLayer round_to_nearest(const Array& weight, const Grid& grid, std::vector<float> importance);
/// `layer` is a linear layer, or a convolution that the executor has a fast kernel for.
RoundedLayer round_against(const Node& layer, const Array& weight, const Grid& grid,
                           const Arrays& exact_inputs, const Arrays& quantized_inputs,
                           bool corrects_bias);

}  // namespace pt2c
