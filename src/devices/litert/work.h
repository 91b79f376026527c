#pragma once

// What the devices that take a .tflite file have in common.

#include "partition/placement.h"

namespace pt2c::litert {

int64_t multiply_accumulates(const Graph& graph, const Node& node);
/// Whether the node only says what a constant stands for, or widens it.
bool is_stored_form(const Node& node);

}  // namespace pt2c::litert
