#pragma once

#include "formats/executorch/edge/kernels.h"
#include "formats/executorch/pte/assembler.h"
#include "ir/graph.h"

namespace pt2c::pte {

/// Emits a `pt2c::check`: an instruction that fails, and is jumped over if `condition` holds. Its
/// frame carries the message.
void emit_check(Assembler& out, Slot condition, const Node& check, Context& context,
                const edge::KernelSet& kernels);

}  // namespace pt2c::pte
