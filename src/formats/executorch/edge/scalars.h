#pragma once

// The runtime keeps Python scalars apart from tensors, and computes them with prim operators.
// What these functions return is for the arguments of a kernel, and no Tensor for other rules.

#include "ir/tensor.h"

namespace pt2c::edge {

/// Calls a prim operator, which takes and gives the runtime's own scalars.
Arg prim(std::string_view op, Args args, DType result = DType::Int64);

/// A literal, or an int that the runtime computes from the shapes and values it has.
Arg runtime_int(Dim size);
/// A literal, or the element of a zero-rank tensor as read at run time.
Arg runtime_scalar(Scalar x);

}  // namespace pt2c::edge
