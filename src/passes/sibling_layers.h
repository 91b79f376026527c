#pragma once

#include "passes/rewrite.h"

namespace pt2c {

/// Makes one product of the quantised linear layers that read one tensor, as q, k and v do. Their
/// kernel then rounds that tensor once.
Lowered merge_sibling_layers(const Program& program, const Target& canonical);

}  // namespace pt2c
