#pragma once

#include "ir/program.h"

namespace pt2c {

struct StoredWeight {
  const Input* input = nullptr;
  const Constant* constant = nullptr;
  /// The first input that is the same view of the same bytes, unless this is that one.
  const Input* tied_to = nullptr;
};

/// The inputs whose values the program holds, in order.
std::vector<StoredWeight> stored_weights(const Program& program);

}  // namespace pt2c
