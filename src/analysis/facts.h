#pragma once

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// The forward analysis: adds to the Facts of `result` what follows from the call that gave it.
/// The current builder's graph has them all.
void infer_facts(const Operator& op, const Args& args, Tensor result);

/// Adds `facts`, which hold for the same tensor in another graph.
void import_facts(Facts facts, Tensor x);

/// Whether an ordinary call can give NaN here from operands that have none, as `0 / 0` does.
bool may_create_nan(const Operator& op, const Args& args);

}  // namespace pt2c
