#pragma once

// What the program and the Python module need beyond pt2c/convert.h.

#include <string_view>

#include "pt2c/convert.h"

namespace pt2c {

/// Such as `external`. Throws an Error that lists the names if there is none.
WeightStorage weight_storage_named(std::string_view name);

/// As `convert`, whatever the extension of `output`.
ConvertResult convert_to_onnx(const Model& model, const std::string& output,
                              const ConvertOptions& options);

}  // namespace pt2c
