#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace pt2c {

/// Wrong usage, an unreadable archive, or an output that cannot be written.
/// A model that does not fit its target is no Error: results report that as diagnostics.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string help = {})
      : std::runtime_error(message), help_(std::move(help)) {}

  /// What to do about it. May be empty, or span several lines.
  const std::string& help() const { return help_; }

 private:
  std::string help_;
};

}  // namespace pt2c
