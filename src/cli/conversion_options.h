#pragma once

// The options that `convert` shares with the commands that answer questions about a conversion.

#include "cli/command.h"
#include "options/table.h"

namespace pt2c::cli {

/// Adds those of options/table.h.
std::vector<Option> with_lowering_options(std::vector<Option> others,
                                          std::span<const OptionRow> rows = option_table());
/// Adds those, and the levels of diagnostics.
std::vector<Option> with_conversion_options(std::vector<Option> others);
ConvertOptions conversion_options(const Arguments& arguments,
                                  std::span<const OptionRow> rows = option_table());

Option allow_option();
Option list_kernels_option();
/// One line, as EXECUTORCH_SELECT_OPS_LIST takes it.
std::string kernel_list(const RuntimeNeeds& needs);

}  // namespace pt2c::cli
