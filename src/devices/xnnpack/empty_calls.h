#pragma once

#include "partition/delegation.h"

namespace pt2c::xnnpack {

/// A rewrite of the calls of these subgraphs. Some nodes fail on an empty tensor, and some make up
/// a shape. So a call is skipped where its results are empty anyway, and is else checked.
Rewrite around_empty_calls(const Delegation& delegation, const Graph& canonical, bool checks);

}  // namespace pt2c::xnnpack
