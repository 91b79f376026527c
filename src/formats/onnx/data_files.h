#pragma once

// The files besides the model's own that its weights may live in.

#include <string>
#include <vector>

#include "base/file.h"

namespace pt2c::onnx {

/// The archive's path as ONNX wants it: relative to the folder of `output`.
/// Throws an Error where ONNX would not follow it.
std::string link_location(const InputFile* archive, const std::string& output);

/// `OUT.onnx.TAG.data`
std::string data_path(const std::string& output, uint64_t tag);

/// The files named as by `data_path` that the model now at `output`, if there is one, refers to.
std::vector<std::string> own_data_paths(const std::string& output);

}  // namespace pt2c::onnx
