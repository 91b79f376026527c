#pragma once

#include "ir/program.h"

namespace pt2c::coreai {

/// Its layers and its state become float16, and its inputs and outputs stay float32.
void compute_in_float16(Program& lowered);

}  // namespace pt2c::coreai
