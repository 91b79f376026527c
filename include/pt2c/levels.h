#pragma once

#include <string>
#include <vector>

namespace pt2c {

/// Changes how much some diagnostics count. Each list holds codes, such as `W0401`; an unknown
/// code, or one in two lists, is an Error. No level lets `convert` write what it could not lower.
struct Levels {
  /// These become errors.
  std::vector<std::string> deny;
  /// These become warnings.
  std::vector<std::string> warn;
  /// These are left out.
  std::vector<std::string> ignore;
};

}  // namespace pt2c
