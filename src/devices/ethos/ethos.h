#pragma once

// What Arm's compiler Vela would place on each Ethos-U NPU, of the .tflite file that pt2c writes.

#include "pipeline/format.h"

namespace pt2c::litert {

std::vector<Device> ethos_npus();

}  // namespace pt2c::litert
