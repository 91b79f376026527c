#pragma once

#include "partition/npu.h"
#include "pipeline/format.h"

namespace pt2c {

/// The first is the default.
std::span<const Format> all_formats();
/// Sorted by name.
std::span<const npu::Npu> all_npus();

/// The one whose extension `path` has. Throws an Error that lists them if there is none.
const Format& format_for_file(const std::string& path);
/// Those of all formats, with `or` between them.
std::string extensions();
/// Such as `For a .pte file: `, to start the help of an option. Empty if every format takes it.
std::string formats_taking(std::string_view option);
/// The first that takes this option.
const Format& format_taking(std::string_view option);

}  // namespace pt2c
