#pragma once

#include "pt2/weights.h"

namespace pt2c {

/// Finds weights in safetensors files. `path` is one of those, their index, or the folder that has
/// either. Only the headers are read. Throws an Error if a file is missing or damaged.
AbsentWeights open_checkpoint(const std::string& path);

}  // namespace pt2c
