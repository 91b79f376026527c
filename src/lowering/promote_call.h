#pragma once

#include "ir/rules.h"

namespace pt2c {

/// Casts the tensors among a call's arguments to their common dtype, as `promote` says.
void promote_arguments(const Operator& op, Args& args, Promote promote);

/// Casts float16 and bfloat16 tensors to float32. Returns the dtype to round float32 results to:
/// that of the first tensor, if it is one of these and the call names no dtype of its own.
MaybeDType widen_halves(Args& args);

}  // namespace pt2c
