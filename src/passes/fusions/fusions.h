#pragma once

#include "ops/ops.h"
#include "passes/pattern.h"

namespace pt2c {

#define PT2C_FAMILY(name) void add_##name##_fusions(Fusions& fusions);
#include "passes/fusions/families.inc"
#undef PT2C_FAMILY

/// Folds batch norms into convolutions, which every target gains from.
const Fusions& batch_norm_folding();
/// Gives each computation its one canonical spelling, and folds what is constant into weights.
const Fusions& canonical_fusions();
/// Forms the calls of ops/fused.h. This is the one recogniser of quantised operators.
const Fusions& kernel_fusions();

}  // namespace pt2c
