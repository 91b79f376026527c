#pragma once

// The options that change a model's names and sizes as it is opened.

#include "cli/command.h"
#include "pt2c/interface.h"

namespace pt2c::cli {

Option fix_dim_option();
std::vector<Option> with_renaming_options(std::vector<Option> others);
/// From whichever of these options the command has.
InterfaceChanges interface_changes(const Arguments& arguments);

}  // namespace pt2c::cli
