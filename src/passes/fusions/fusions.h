#pragma once

#include "lowering/pattern.h"
#include "ops/calls.h"
#include "ops/ops.h"

namespace pt2c {

#define PT2C_FAMILY(name) void add_##name##_fusions(Fusions& fusions);
#include "passes/fusions/families.inc"
#undef PT2C_FAMILY

/// What every target gains from, even in a single walk: batch norms folded, and codes kept.
const Fusions& weight_fusions();
/// Gives each computation its one canonical spelling, and folds what is constant into weights.
const Fusions& canonical_fusions();
/// Forms the calls of ops/fused.h. This is the one recogniser of quantised operators.
const Fusions& kernel_fusions();

/// Whether the target has a use for `op` as a whole. If not, to fuse it would only change its
/// spelling.
bool is_kept_whole(std::string_view op);

}  // namespace pt2c
