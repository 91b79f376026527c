#pragma once

// Which operators each device takes, and in which dtypes, from data/device_operators.txt.

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c::accelerators {

/// `(x, axes)` is an `amax` that keeps its axes, and may lose a NaN. Each format has a rule for it.
inline constexpr std::string_view kLargestOrAny = "pt2c::largest_or_any";

/// `(x)` casts int32 to int64 as it is, with any number of axes. Each format has a rule for it.
inline constexpr std::string_view kWiden = "pt2c::widen";

/// Empty if it lacks the operator.
DTypeSet dtypes_on(std::string_view device, std::string_view op);

/// Why `device` does not run `op` on `operand`. Empty if it does. `result` counts only for a cast.
std::string missing_kernel(std::string_view device, std::string_view op, DType operand,
                           DType result);

/// The dtype in which the device that is being lowered for gives the same result of `op` as the
/// dtype of `operands` would. That dtype itself for a CPU, or if there is no other.
DType dtype_for_device(std::string_view op, const Tensors& operands);

/// Whether a CPU is being lowered for, or a device that has `op` for `dtype`.
bool device_has(std::string_view op, DType dtype = DType::Float32);

}  // namespace pt2c::accelerators
