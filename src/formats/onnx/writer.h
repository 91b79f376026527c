#pragma once

#include "ir/program.h"
#include "pt2c/output.h"

namespace pt2c::onnx {

/// A small file in the model's folder, which is replaced together with it.
struct SideFile {
  std::string path;
  std::string text;
};

/// Writes a program that was lowered for `opset`. Returns the files, the model's first.
std::vector<WrittenFile> write_model(const Program& program, int opset, const std::string& path,
                                     WeightStorage weights,
                                     const std::optional<SideFile>& side_file);

}  // namespace pt2c::onnx
