#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "pt2c/model.h"

namespace pt2c {

/// Every key is a name from before the changes. A dimension is a symbol, or `INPUT:AXIS`.
struct InterfaceChanges {
  /// A key is a name, or a position from 0 among those that an ONNX file has: inputs that export
  /// froze, outputs that are None, and mutated state do not count.
  std::map<std::string, std::string> input_names = {};
  std::map<std::string, std::string> output_names = {};
  /// Dimensions that get one name become one dimension: callers must give them equal sizes.
  std::map<std::string, std::string> dimension_names = {};
  /// Fixes dynamic dimensions of the inputs, and so every size that follows from them.
  std::map<std::string, int64_t> sizes = {};
};

/// `model` as it would be with these names and sizes. Both refer to the same archive. Throws an
/// Error if a key names nothing, a name is taken, or a range, an assertion or a guard forbids a
/// size.
Model with_interface(const Model& model, const InterfaceChanges& changes);

}  // namespace pt2c
