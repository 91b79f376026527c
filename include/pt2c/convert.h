#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/diagnostic.h"
#include "pt2c/levels.h"
#include "pt2c/model.h"
#include "pt2c/overload.h"

namespace pt2c {

enum class WeightStorage {
  /// In the model's file unless that would be an ONNX file of over 2 GB; then External.
  Auto,
  Embed,
  /// In a data file beside the model.
  External,
  /// In the archive, which must be a plain file in or below the output's folder. For ONNX only.
  Link,
};

/// An upper bound for a dynamic dimension.
struct DimensionLimit {
  /// A symbol's name, or `INPUT:AXIS`.
  std::string dimension;
  int64_t largest = 0;
};

struct ConvertOptions {
  /// From 13 to 23. If empty: 20, or the lowest higher one that the model needs.
  std::optional<int> opset;
  WeightStorage weights = WeightStorage::Auto;
  Levels levels = {};
  /// For ExecuTorch, which plans memory for the largest sizes.
  std::vector<DimensionLimit> max_dims = {};
  /// The kernels of the ExecuTorch runtime, such as `aten::add.out`, if it is not the stock one.
  std::optional<std::vector<std::string>> kernels = {};
  /// For ONNX: operators to pass through, such as `mylib::rope` to `com.example::Rope`. Tensors
  /// become inputs, and other arguments attributes. An operator must not write to its arguments.
  /// Given with its schema, as `mylib::rope(Tensor x, int base=100) -> Tensor`, it is held to that,
  /// and arguments left at their defaults become attributes too.
  std::map<std::string, std::string> custom_ops = {};
  /// For ONNX: tried in order, before `custom_ops` and pt2c's own rules.
  std::vector<Overload> overloads = {};
  /// Whether a call fails if it breaks a range, a guard or an assertion, or has a NaN to lose.
  bool checks = true;
  /// For ONNX: keeps int8 codes signed, which is exact only where the consumer does not saturate.
  bool signed_weights = false;
  /// Computes float64 in float32 where the target cannot do better, instead of refusing.
  bool narrow_float64 = false;
};

struct WrittenFile {
  std::string path;
  uint64_t bytes = 0;
};

/// What an ExecuTorch program needs of its runtime.
struct RuntimeNeeds {
  /// Sorted. Prim operators are left out, since every runtime has them.
  std::vector<std::string> kernels;
  uint64_t arena_bytes = 0;
  /// The most bytes that are alive at one instruction.
  uint64_t arena_lower_bound = 0;
};

struct ConvertResult {
  std::vector<Diagnostic> diagnostics;
  /// The model's file first. Empty if some diagnostic is an error.
  std::vector<WrittenFile> files;
  /// The ONNX opset that was written.
  int opset = 0;
  /// For ExecuTorch, the instructions.
  uint64_t node_count = 0;
  /// Set if an ExecuTorch program was written.
  std::optional<RuntimeNeeds> needs = {};

  bool ok() const { return !files.empty(); }
};

/// Writes `model` in the format that the extension of `output` names. Existing files change only if
/// all goes well. Throws an Error if the output cannot be written or the archive is damaged.
ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options = {});

/// What `convert` would report for a .pte file, which is not written. Empty if the model does not
/// fit ExecuTorch: `check` tells why.
std::optional<RuntimeNeeds> runtime_needs(const Model& model, const ConvertOptions& options = {});

}  // namespace pt2c
