#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pt2c/diagnostic.h"
#include "pt2c/model.h"

namespace pt2c {

struct NamedTensor {
  std::string name;
  /// Such as `float32`. A complex tensor is a real one with a last axis of 2.
  std::string dtype;
  std::vector<int64_t> sizes;
  /// In row-major order.
  std::string bytes;
};

struct RunResult {
  /// An error says why the model cannot be run.
  std::vector<Diagnostic> diagnostics;
  /// The model's own, and then the new values of what it mutates.
  std::vector<NamedTensor> outputs = {};
};

/// Calls the model once, from its saved state. Throws an Error if the inputs do not fit it, or
/// where PyTorch would raise one.
RunResult run(const Model& model, const std::vector<NamedTensor>& inputs);

/// Those that `torch.export.save` stored. Throws an Error if it stored none that pt2c can read.
std::vector<NamedTensor> example_inputs(const Model& model);
/// From a .npz, .npy or .safetensors file. That of a .npy file has no name.
std::vector<NamedTensor> read_tensors(const std::string& path);
/// Writes a .npz file, whole or not at all. What NumPy has no dtype for becomes float32.
void write_tensors(const std::string& path, const std::vector<NamedTensor>& tensors);

}  // namespace pt2c
