#pragma once

#include <functional>

#include "formats/executorch/edge/bounds.h"
#include "formats/executorch/edge/kernels.h"
#include "formats/executorch/pte/method.h"
#include "ir/program.h"

namespace pt2c::pte {

/// Encodes the subgraph of this index, and puts its constants into the pool.
using EncodeDelegate = std::function<EncodedDelegate(size_t subgraph, ConstantPool&)>;

/// Turns an Edge program into instructions: calls become out variants, views aliases, control flow
/// jumps, and updates copies at the end. As upstream, the new values of mutated inputs are returned
/// before the model's own outputs, and those of buffers are not returned.
Method emit_method(const Program& program, const edge::Bounds& bounds,
                   const edge::KernelSet& kernels, const EncodeDelegate& encode_delegate,
                   Pools& pools);

}  // namespace pt2c::pte
