#pragma once

#include "ir/program.h"
#include "lowering/override.h"

namespace pt2c {

/// Hands on the operand of each node of a quantised model that is proved to change no value of it.
Override without_no_ops(const Program& source);

}  // namespace pt2c
