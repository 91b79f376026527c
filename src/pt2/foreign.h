#pragma once

#include <string_view>
#include <vector>

#include "base/file.h"

namespace pt2c {

// Each throws an Error that says what the user gave instead of a .pt2, and how to make one.
[[noreturn]] void reject_foreign_file(const InputFile& file);
[[noreturn]] void reject_foreign_entries(std::string_view path,
                                         const std::vector<std::string_view>& entries);

}  // namespace pt2c
