#pragma once

#include "calibration/rounding.h"
#include "calibration/samples.h"

namespace pt2c {

/// Runs the float model and the quantised one side by side, so that each layer is rounded for what
/// the quantised layers before it really give.
class Lockstep {
 public:
  /// The used samples go no further than `last_layer`, which may be null.
  Lockstep(const Program& program, const Samples& samples, const Node* last_layer);

  bool is_done() const { return quantized_.is_done(); }
  const Node& next() const { return quantized_.next(); }
  Execution& quantized() { return quantized_; }

  /// Runs the next node, with these constants in the quantised model.
  void advance(const Execution::Substitutes& substitutes = {});
  /// Rounds `weight`, in place, for the next node.
  RoundedLayer round(const Array& weight, const Grid& grid, bool corrects_bias);

 private:
  void end_calibration();

  std::optional<Execution> exact_;
  Execution quantized_;
  const Node* last_layer_;
};

/// `bytes` in a temporary file, so that the quantised weights of a large model need no memory.
class SpilledConstants {
 public:
  Constant add(DType dtype, Ints sizes, Bytes bytes);

 private:
  class File;
  std::shared_ptr<File> file_;
};

}  // namespace pt2c
