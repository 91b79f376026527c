#pragma once

#include "formats/narrow_activations.h"

namespace pt2c::onnx {

/// Its layers and its caches become float16, and its logits stay float32.
void compute_decoder_in_float16(Program& lowered, decltype(Float16Nodes::cast) cast);

}  // namespace pt2c::onnx
