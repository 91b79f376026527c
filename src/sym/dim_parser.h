#pragma once

#include "base/scanner.h"
#include "sym/dim_pool.h"

namespace pt2c {

/// Reads a size as `to_string` writes it. Its symbols must exist in `pool`.
Dim parse_dim(Scanner& in, DimPool& pool);

}  // namespace pt2c
