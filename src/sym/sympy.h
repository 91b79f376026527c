#pragma once

#include <string_view>

#include "sym/dim_pool.h"

namespace pt2c {

/// Reads a size as archives hold it: in SymPy's `srepr` form, or as ExecuTorch's infix text. A part
/// that is beyond integer algebra, such as a truncated float, becomes a symbol of its own.
Dim parse_sympy(std::string_view text, DimPool& pool);

}  // namespace pt2c
