#pragma once

#include "ir/program.h"

namespace pt2c::onnx {

/// Its layers and its caches become float16, and its logits stay float32.
void compute_decoder_in_float16(Program& lowered, int opset);

}  // namespace pt2c::onnx
