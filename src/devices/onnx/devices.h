#pragma once

// The devices that `--device` selects for ONNX: ONNX Runtime's WebGPU and QNN execution providers.

#include "pipeline/format.h"

namespace pt2c::onnx {

std::vector<Device> accelerator_devices();

}  // namespace pt2c::onnx
