#pragma once

#include "calibration/budget.h"
#include "calibration/ranges.h"

namespace pt2c {

struct IntegerLayer {
  /// int8, with the sizes of the float weight.
  Constant codes;
  /// One for each output channel, along `axis` of the weight.
  std::vector<float> scales;
  int64_t axis = 0;
  /// No code is further from 0.
  int64_t largest = 127;
  std::vector<float> bias = {};
  /// The share of its result that its weights and the steps on both its sides lose.
  double error = 0;
};

struct IntegerLayers {
  std::map<const Node*, IntegerLayer> layers;
  /// Of the quantised model, for each sample that is held out.
  std::vector<Arrays> outputs;
};

/// `program` has its observers.
IntegerLayers round_layers(const Program& program, const IntegerPlan& plan,
                           const Quantizers& quantizers, const Samples& samples);

/// The damage of quantising each layer alone.
std::map<const Origin*, double> measure_layers(const Program& program, const IntegerPlan& plan,
                                               const Quantizers& quantizers,
                                               const Samples& samples);

}  // namespace pt2c
