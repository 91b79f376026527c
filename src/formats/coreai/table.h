#pragma once

// What Apple's packages write and run, from data/coreai_operators.txt.

#include <string_view>

#include "base/dtype.h"

namespace pt2c::coreai {

struct OperatorRow {
  /// As the file has it, such as `primitive.add_v1`.
  std::string_view spelling;
  /// Those of its operands in which the runtime gives the right result.
  DTypeSet dtypes = {};
};

/// Null for one that only structures a program, such as `if`.
const OperatorRow* operator_row(std::string_view name);
/// The code of a dtype, or of `uint4`. 0 if there is none.
uint64_t type_code(std::string_view element);
/// The kind and the code of an operator's attribute.
std::pair<uint64_t, uint64_t> attribute_code(std::string_view op, std::string_view value);

}  // namespace pt2c::coreai
