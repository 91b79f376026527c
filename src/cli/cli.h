#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "pt2c/model.h"

namespace pt2c::cli {

enum class Exit : int { Done = 0, DoesNotFit = 1, BadInput = 2, Bug = 3 };

/// The world as a command sees it. Tests bring their own.
struct Console {
  std::ostream& out;
  std::ostream& err;
  bool colour_out = false;
  bool colour_err = false;
  std::function<Model(const std::string& path, const std::string& program,
                      const std::string& checkpoint)>
      open = Model::open;
  bool err_is_terminal = false;
};

/// Runs `pt2c` with these arguments, and throws nothing.
Exit run(std::vector<std::string> arguments, Console& console);

}  // namespace pt2c::cli
