#pragma once

#include <map>
#include <memory>
#include <string>

#include "lowering/override.h"

namespace pt2c::onnx {

inline constexpr Code kNoCustomSchema{"W0308"};

/// Throws an Error if the operator of this name is known to write to its arguments.
void require_functional(std::string_view name);

/// The operators that the user has mapped to nodes, as with `--custom-op`.
class CustomOps {
 public:
  /// Throws an Error if one is malformed.
  explicit CustomOps(const std::map<std::string, std::string>& mappings);

  /// Empty if the operator is not mapped.
  std::optional<Tensors> lower(const RecordedCall& call) const;

 private:
  struct Mapping {
    std::string_view node;
    std::optional<Signature> schema;
  };

  /// Keeps the text that the schemas refer to.
  std::shared_ptr<const std::map<std::string, std::string>> mappings_;
  std::map<std::string_view, Mapping> by_name_;
};

}  // namespace pt2c::onnx
