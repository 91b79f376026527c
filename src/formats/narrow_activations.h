#pragma once

#include <functional>

#include "ir/program.h"

namespace pt2c {

/// What a format says of its nodes, to have them compute in float16.
struct Float16Nodes {
  enum class Use : uint8_t {
    Never,
    /// If an operand is float16 already.
    Follows,
    /// Also if an operand is a weight.
    Lookup,
    Always,
  };

  std::function<Use(const Node&)> use;
  /// The format's node for a cast, with no result yet.
  std::function<Node(ValueId, DType)> cast;
  /// Whether only the node's first float operand is data.
  std::function<bool(const Node&)> has_float_parameters = {};
};

/// Has a lowered float32 program compute in float16, from its layers on. What comes before them,
/// such as the angles of a rotary embedding, stays in float32, as do its inputs, its outputs and
/// its branches and loops. Only those at the positions of the state become float16.
void compute_in_float16(Program& lowered, const Float16Nodes& nodes,
                        const std::vector<size_t>& state_inputs,
                        const std::vector<size_t>& state_outputs);

}  // namespace pt2c
