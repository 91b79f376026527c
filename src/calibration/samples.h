#pragma once

// `--calibrate`: the user's files, as calls of a program.

#include "passes/image_input.h"
#include "pt2c/output.h"
#include "run/execution.h"

namespace pt2c {

using Calls = std::vector<Execution::Call>;

struct Samples {
  /// They choose the scales and the rounding. There are as many as memory holds, evenly spread.
  Calls used;
  /// They measure the loss. With too few samples, these are the used ones.
  Calls held_out;
  /// Its counts alone.
  Calibration counts;
};

/// `normalization` is for images that go to a float input. Throws an Error that names the file at
/// fault.
Samples read_samples(const std::vector<std::string>& paths, const Program& program,
                     const std::optional<Normalization>& normalization);

}  // namespace pt2c
