#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/tensor.h"
#include "schema/operator.h"

namespace pt2c {

/// One of the archive's calls, with its operands already lowered.
struct RecordedCall {
  const Operator& op;
  const Args& args;
  /// One for each argument.
  std::vector<std::string_view> names;
  /// As the archive records them, without those that are None.
  Types results;
  /// Whether a write to one of the tensors could be seen outside the call.
  bool shares_operands = false;
};

/// A user's own lowering, which is asked before any rule. It gives nothing for an operator that it
/// does not know. If it refuses, the rules get their turn.
using Override = std::function<std::optional<Tensors>(const RecordedCall&)>;

}  // namespace pt2c
