#pragma once

// Each of these throws an Error for a word that pt2c does not know, with the nearest as its help.

#include "cli/command.h"

namespace pt2c::cli {

const Command& command_named(std::string_view name, const std::vector<Command>& commands);
void reject_unknown_flags(const Command& command, const std::vector<std::string>& words);
void reject_unknown_choices(const Command& command, const Arguments& arguments);

}  // namespace pt2c::cli
