#pragma once

// No target has complex tensors: each is held as a real one with a last axis of 2.

#include "ir/rules.h"

namespace pt2c {

/// The real tensor that holds a complex one.
Tensor to_pairs(Tensor z);
Tensor from_pairs(Tensor pairs);
/// The parts are broadcast and promoted.
Tensor from_parts(Tensor real, Tensor imaginary);
Tensor from_polar(Tensor magnitude, Tensor angle);

/// These three take real tensors too.
Tensor real_part(Tensor z);
Tensor imaginary_part(Tensor z);
Tensor conjugate(Tensor z);

/// Types as a target holds them: a complex tensor as pairs, and a Python scalar as a tensor.
Types stored_types(Types types);
/// Makes complex those of `values` that stand for complex `types`.
Tensors from_stored(Tensors values, const Types& types);

}  // namespace pt2c
