#pragma once

#include <vector>

#include "lowering/dispatcher.h"

namespace pt2c {

/// Tidies a lowered graph: stores views of weights where that copies no weight twice, removes dead
/// code, and orders the nodes in a way that does not depend on the C++ compiler's order of
/// evaluation. A check is never dead. Returns, for each value, whether it is still needed.
std::vector<bool> sweep(const Dispatcher& dispatcher);

/// For each value, whether an output or a check needs it.
std::vector<bool> needed_values(const Graph& graph);

/// Takes out each `pt2c::check`, and leaves its condition for `sweep`.
void remove_checks(Graph& graph);

}  // namespace pt2c
