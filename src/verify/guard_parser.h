#pragma once

// Reads the Python that PyTorch prints for a guard. Nothing of it is executed.

#include <map>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/type.h"

namespace pt2c {

/// A guard or a part of one, with all that follows from the inputs' types worked out.
struct GuardExpression {
  /// What only the sizes of a call can tell.
  struct Call {
    /// A builtin as an archive names it, such as `operator.le` or `math.trunc`.
    std::string_view op;
    std::vector<GuardExpression> operands;
  };

  std::variant<Dim, double, bool, Call> value;
};

struct GuardInputs {
  /// By the name that export gave the input. A frozen int is a size too.
  std::map<std::string_view, Type> types;
  std::vector<std::string_view> names_in_order;
};

/// Throws an Error at anything but arithmetic and logic on the sizes of `inputs`.
GuardExpression parse_guard(std::string_view text, const GuardInputs& inputs);

}  // namespace pt2c
