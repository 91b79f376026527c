#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/diagnostic.h"
#include "pt2c/levels.h"
#include "pt2c/model.h"

namespace pt2c {

enum class WeightStorage {
  /// In the model's file if that stays under 2 GB, else External.
  Auto,
  Embed,
  /// In a data file beside the model.
  External,
  /// In the archive, which must be a plain file in or below the output's folder. For ONNX only.
  Link,
};

struct ConvertOptions {
  /// From 13 to 23. If empty: 20, or the lowest higher one that the model needs.
  std::optional<int> opset;
  WeightStorage weights = WeightStorage::Auto;
  Levels levels = {};
};

struct WrittenFile {
  std::string path;
  uint64_t bytes = 0;
};

struct ConvertResult {
  std::vector<Diagnostic> diagnostics;
  /// The model's file first. Empty if some diagnostic is an error.
  std::vector<WrittenFile> files;
  /// The ONNX opset that was written.
  int opset = 0;
  uint64_t node_count = 0;

  bool ok() const { return !files.empty(); }
};

/// Writes `model` in the format that the extension of `output` names. Existing files change only if
/// all goes well. Throws an Error if the output cannot be written or the archive is damaged.
ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options = {});

}  // namespace pt2c
