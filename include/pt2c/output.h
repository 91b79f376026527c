#pragma once

// The small types that the options and the result of a conversion are made of.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pt2c {

enum class WeightStorage {
  /// In the model's file unless that would be an ONNX file of over 2 GB; then External.
  Auto,
  Embed,
  /// In a data file beside the model.
  External,
  /// In the archive, which must be a plain file in or below the output's folder. For ONNX only.
  Link,
};

enum class WeightType { Float16, Int8, Int4 };

/// An upper bound for a dynamic dimension.
struct DimensionLimit {
  /// A symbol's name, or `INPUT:AXIS`.
  std::string dimension;
  int64_t largest = 0;
};

struct WrittenFile {
  std::string path;
  uint64_t bytes = 0;
};

struct RuntimeRelease {
  /// Such as `LiteRT`.
  std::string name;
  /// Such as `1.4`.
  std::string version;
};

/// What an ExecuTorch program needs of its runtime.
struct RuntimeNeeds {
  /// Sorted. Prim operators are left out, since every runtime has them.
  std::vector<std::string> kernels;
  uint64_t arena_bytes = 0;
  /// The most bytes that are alive at one instruction.
  uint64_t arena_lower_bound = 0;
  /// The back ends that it calls, such as `XnnpackBackend`.
  std::vector<std::string> delegates = {};
};

/// How much of a model a delegate runs. Dynamic sizes count at their largest.
struct DelegatedShare {
  /// Such as `XNNPACK`.
  std::string delegate;
  uint64_t partitions = 0;
  /// Multiply-accumulates.
  uint64_t macs = 0;
  uint64_t delegated_macs = 0;
};

struct WeightLoss {
  /// The path of the weight's module.
  std::string name;
  int bits = 0;
  /// The root mean square of the error, as a share of that of the weight; or with samples, of the
  /// layer's result.
  double error = 0;
};

struct FloatLayer {
  /// The path of its module.
  std::string name;
  /// Such as `it is kept`.
  std::string reason;
  uint64_t bytes = 0;
};

/// How far an output of the quantised model is from the float model's.
struct OutputLoss {
  std::string name;
  /// The root mean square of the error, as a share of the output's standard deviation.
  double loss = 0;
  /// That share in decibels, negated.
  double signal_to_noise = 0;
  double cosine = 1;
  /// For the scores of classes or tokens: how often the best is the same, and the mean KL
  /// divergence.
  std::optional<double> top1_agreement = {};
  std::optional<double> kl_divergence = {};
};

struct Calibration {
  uint64_t samples = 0;
  /// How many of them chose the scales and the rounding.
  uint64_t used = 0;
  /// How many others measured `outputs`. If there are none, those did.
  uint64_t held_out = 0;
  std::vector<OutputLoss> outputs = {};
};

struct QuantizedWeights {
  uint64_t bytes_before = 0;
  uint64_t bytes_after = 0;
  /// Of each weight, the largest first.
  std::vector<WeightLoss> losses = {};
  /// The largest first.
  std::vector<FloatLayer> left_in_float = {};
  /// Set if there were samples.
  std::optional<Calibration> calibration = {};
};

}  // namespace pt2c
