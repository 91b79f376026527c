#pragma once

#include "passes/rewrite.h"

namespace pt2c {

/// A model's float input is `(pixel / 255 - mean) / deviation`. Each has one number, or one for
/// each channel.
struct Normalization {
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};

  /// Throws an Error if the numbers are for other channels.
  void require_channels(int64_t channels) const;
  /// The input is `(pixel - offset) * factor`.
  double offset(int64_t channel) const { return 255 * mean[channel % mean.size()]; }
  double factor(int64_t channel) const { return 1 / (255 * deviation[channel % deviation.size()]); }
};

/// A pass after which the input of this name is uint8 pixels with the channels last. Convolutions
/// that read it take the normalisation into their weights. Throws an Error if it is no image.
Lowered with_image_input(std::string_view name, const Normalization& normalization, Program program,
                         const Target& canonical);

}  // namespace pt2c
