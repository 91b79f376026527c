#pragma once

// The options that `convert` shares with the commands that answer questions about a conversion.

#include "cli/command.h"
#include "pt2c/convert.h"

namespace pt2c::cli {

std::vector<Option> with_conversion_options(std::vector<Option> others);
ConvertOptions conversion_options(const Arguments& arguments);

}  // namespace pt2c::cli
