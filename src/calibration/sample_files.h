#pragma once

#include "calibration/samples.h"

namespace pt2c {

/// One call, which is read only if it is wanted.
struct PendingCall {
  /// How many samples its batch holds.
  int64_t samples;
  std::function<Execution::Call()> read;
  /// Images take long to decode, and hold no NaN.
  bool is_tensor = true;
};

/// Reads the headers of all files, and holds them to the program's inputs.
std::vector<PendingCall> list_calls(const std::vector<std::string>& paths, const Program& program,
                                    const std::optional<Normalization>& normalization);

}  // namespace pt2c
