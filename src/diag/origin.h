#pragma once

#include <optional>
#include <string_view>

#include "pt2c/diagnostic.h"

namespace pt2c {

/// A node of the archive, which every node lowered from it points back to.
struct Origin {
  std::string_view name;
  std::string_view op;
  /// Both as the archive has them. They are parsed only to be shown.
  std::string_view stack_trace;
  std::string_view module_stack;

  /// Empty if there is no stack trace.
  std::optional<Location> location() const;
  /// Such as `decoder.head`.
  std::string_view module_path() const;
};

}  // namespace pt2c
