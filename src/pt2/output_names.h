#pragma once

#include "ir/program.h"
#include "pt2/json.h"

namespace pt2c {

/// Names the outputs that the model returns in a dict, a named tuple or a dataclass after their
/// keys, such as `logits` or `hidden_states_0`. The others keep the names of their nodes. `module`
/// is the archive's `graph_module`.
void name_outputs_by_keys(Program& program, const Json& module);

}  // namespace pt2c
