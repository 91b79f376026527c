#pragma once

// LiteRT's memory planner lets a reshape share its operand's memory, and lets some operators write
// over an operand that has no other reader. It counts the readers of that operand and of the first
// tensor in the memory, but not of those in between, and so may overwrite what is still to be read.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace pt2c::litert {

/// An operator of a subgraph, by the indices of its tensors. An absent input is negative.
struct EncodedOperator {
  std::string_view builtin;
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
};

/// The places of the reshapes whose results need a second reader to be safe, in ascending order.
std::vector<size_t> views_at_risk(std::span<const EncodedOperator> operators, size_t tensor_count);

}  // namespace pt2c::litert
