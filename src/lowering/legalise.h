#pragma once

#include "ir/program.h"
#include "lowering/dispatcher.h"
#include "lowering/override.h"

namespace pt2c {

struct Lowered {
  /// Functional, and made of the target's own operators, unless some finding is an error.
  /// Its inputs are the user's and then the mutated weights. Its outputs are the model's own and
  /// then the new values of what it mutates. A complex tensor is a real one with a last axis of 2.
  Program program;
  std::vector<Finding> findings;
};

/// By their names in the model.
std::set<std::string_view> written_weights(const Program& source);

/// The one driver behind `convert` and `check`. Appends to `attempts`, if given, each rule it
/// tries.
Lowered legalise(const Program& source, const Target& target,
                 std::vector<Attempt>* attempts = nullptr, const Override& override = {});

}  // namespace pt2c
