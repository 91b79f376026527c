#pragma once

#include "cli/command.h"

namespace pt2c::cli {

/// Replaces this process by the Python module that does the work of `command`, which needs PyTorch.
/// The module gets `first`, and then the arguments. Throws an Error that names the package's
/// `extra` if no Python has the module.
[[noreturn]] void hand_over_to_python(std::string_view module, std::string_view extra,
                                      const Command& command, const Arguments& arguments,
                                      const std::vector<std::string>& first = {});

}  // namespace pt2c::cli
