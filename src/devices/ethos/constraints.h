#pragma once

#include <string>

#include "formats/litert/nodes.h"

namespace pt2c::litert {

/// The U65 takes what the U55 does.
enum class Ethos : uint8_t { U55, U85 };

/// The first of Vela's constraints that `node` breaks; empty if it breaks none.
std::string broken_constraint(const Graph& graph, const Node& node, Ethos npu);

}  // namespace pt2c::litert
