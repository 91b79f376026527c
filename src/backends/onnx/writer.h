#pragma once

#include "ir/program.h"
#include "pt2c/output.h"

namespace pt2c::onnx {

/// Writes a program that was lowered for `opset`. Returns the files, the model's first.
std::vector<WrittenFile> write_model(const Program& program, int opset, const std::string& path,
                                     WeightStorage weights);

}  // namespace pt2c::onnx
