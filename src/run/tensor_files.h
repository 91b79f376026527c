#pragma once

// Files of tensors, as NumPy and safetensors write them. Nothing in one is executed.

#include "kernels/array.h"

namespace pt2c {

struct StoredTensor {
  /// Empty in a .npy file.
  std::string name;
  Constant values;
};

/// By its extension, in either letter case.
bool is_tensor_file(std::string_view path);
/// In lower case, with its dot.
std::string extension_of(std::string_view path);

/// Reads only the headers. Throws an Error that names the file.
std::vector<StoredTensor> open_tensor_file(const std::string& path);

/// NumPy must have their dtypes.
void write_npz(const std::string& path, std::span<const std::pair<std::string, Array>> arrays);

}  // namespace pt2c
