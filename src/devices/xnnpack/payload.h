#pragma once

#include "formats/executorch/pte/method.h"
#include "ir/graph.h"

namespace pt2c::xnnpack {

/// What the runtime's delegate is given for a subgraph of XNNPACK's nodes.
pte::EncodedDelegate encode_payload(const Graph& subgraph, ConstantPool& pool);

}  // namespace pt2c::xnnpack
