#pragma once

#include "ir/graph.h"

namespace pt2c {

/// The backward analysis: gives each value its Demand, from the nodes that use it. The graph is the
/// archive's or a canonical one.
void propagate_demand(Graph& graph);

/// That of all its results.
Demand demand_of(const Node& node, const Graph& graph);

}  // namespace pt2c
