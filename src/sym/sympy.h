#pragma once

#include <string_view>

#include "sym/dim_pool.h"

namespace pt2c {

/// Reads a size in SymPy's `srepr` form, as archives hold it. A part that is beyond integer
/// algebra, such as a truncated float, becomes a symbol that stands for that part.
Dim parse_sympy(std::string_view text, DimPool& pool);

}  // namespace pt2c
