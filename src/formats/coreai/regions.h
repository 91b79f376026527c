#pragma once

#include "formats/coreai/dialect.h"

namespace pt2c::coreai {

/// An operator that is no primitive carries its definition in a region, for a reader that does not
/// know it. This gives `op` the region that `name` needs, if any.
void add_region(Dialect& dialect, mlir::Operation& op, std::string_view name,
                const Operands& operands, const TensorType& result);

}  // namespace pt2c::coreai
