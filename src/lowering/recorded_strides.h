#pragma once

#include <vector>

#include "ir/graph.h"

namespace pt2c {

/// For each value, whether eager PyTorch may give it other strides than the archive records.
/// Export takes strides from stand-ins for the kernels, and for an operand that is not contiguous
/// some of those, such as `roll`'s, lay their result out otherwise than the kernel does.
std::vector<bool> doubtful_strides(const Graph& graph);

}  // namespace pt2c
