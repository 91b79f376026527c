#pragma once

// What `--help` and `--version` print, and the parts that the man page shares with them.

#include "cli/command.h"

namespace pt2c::cli {

inline constexpr std::string_view kProgramSummary =
    "Checks exported PyTorch models, and converts them without Python";

/// A term and what it means.
struct HelpRow {
  std::string term;
  std::string meaning;
};

/// Such as `pt2c convert MODEL -o FILE [OPTIONS]`.
std::string usage_of(const Command& command);
std::vector<HelpRow> option_rows(const Command& command);
std::vector<HelpRow> program_option_rows();
std::vector<HelpRow> exit_code_rows();

std::string program_help(const std::vector<Command>& commands);
std::string command_help(const Command& command);
/// What follows the options of `command`, or of `pt2c` itself, from data/command_help.txt.
std::string_view examples_of(std::string_view command);
/// For an Error's help.
std::string see_help(const Command& command);
/// pt2c's version, and then those that its operator tables were generated from.
std::string version_text();

}  // namespace pt2c::cli
