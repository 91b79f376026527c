#pragma once

// The executor as a target: what it has kernels for, and how everything else comes down to those.

#include "lowering/legalise.h"

namespace pt2c {

bool has_fast_kernel(const Operator& op, const Args& args, const Graph& graph);
bool has_kernel(const Operator& op, const Args& args, const Graph& graph);

/// The archive's program in the canonical form that runs fastest.
Lowered canonicalise_to_run(const Program& source);

/// One call of a node of `graph`, as a graph of kernels. `make_args` runs while that is being
/// built, and gives it its inputs. Throws the Refusal if there is no way.
Graph decomposed(const Graph& graph, const Operator& op, const std::function<Args()>& make_args,
                 const Types& results);

}  // namespace pt2c
