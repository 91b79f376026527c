#pragma once

// The devices that `--device` selects for a .tflite file: LiteRT's GPU accelerator, an NPU, and
// TensorFlow Lite Micro.

#include "pipeline/format.h"

namespace pt2c::litert {

inline constexpr std::string_view kGpu = "litert-gpu";
inline constexpr std::string_view kMicro = "litert-micro";

std::vector<Device> accelerator_devices();

/// Forms that only a device gains from.
void add_device_rules(RuleSet& rules);
void add_gpu_rules(RuleSet& rules);

/// Why the GPU does not take a builtin, although it has one for that dtype. Empty if it does.
std::string broken_gpu_constraint(const Graph& graph, const Node& node);

}  // namespace pt2c::litert
