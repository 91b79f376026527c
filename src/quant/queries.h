#pragma once

// The questions about a QDQ graph that take a walk through it, or read a weight.

#include <optional>
#include <vector>

#include "quant/index.h"

namespace pt2c::quant {

/// The elements of an effectively static value, in row-major order.
std::optional<std::vector<double>> static_data(const Index& index, ValueId id);

/// What was quantised, if `id` comes from exactly one quantize and one dequantize.
ValueId parent_of(const Index& index, ValueId id);

/// The users of the dequantizes, if `id` goes to one quantize and that to dequantizes alone.
std::optional<std::vector<NodeId>> users_behind(const Index& index, ValueId id);

/// The node, its dequantizes and quantizes, and the auxiliary nodes between them, in order of
/// execution. Empty unless every path to it starts at a dequantize, and every one from it ends at a
/// quantize.
std::optional<std::vector<NodeId>> cluster_of(const Index& index, NodeId id);

/// Whether a result is quantised otherwise than the node's one dynamic operand.
bool requantizes(const Index& index, NodeId id);

}  // namespace pt2c::quant
