#pragma once

// Proofs that a node is a no-op: it returns the values of its one dynamic operand in the same
// memory order, for every value that the operand's quantisation can take. Each gives its reason, or
// nothing where there is no proof.

#include <optional>
#include <string>

#include "quant/index.h"

namespace pt2c::quant {

std::optional<std::string> prove_no_op(const Index& index, NodeId id);

/// From shapes and arguments alone, so it reads no weight.
std::optional<std::string> prove_no_op_by_structure(const Index& index, NodeId id);

/// For a pointwise operator: whether each element of the result equals that of `x`, in which it has
/// one. `x` is the dynamic operand, and has the dtype and the number of elements of the result.
std::optional<std::string> prove_values_unchanged(const Index& index, NodeId id, ValueId x);

}  // namespace pt2c::quant
