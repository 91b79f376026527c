#pragma once

#include "ir/program.h"

namespace pt2c::coreai {

/// Has a lowered float32 program compute in float16, from its layers on. What comes before them,
/// such as the angles of a rotary embedding, stays in float32, as do its inputs, its outputs and
/// its branches and loops. Its state becomes float16.
void compute_in_float16(Program& lowered);

}  // namespace pt2c::coreai
