#pragma once

#include "ir/program.h"
#include "pt2/package.h"

namespace pt2c {

/// Reads the exported program in `file` exactly as it was saved, and none of its weights' bytes.
/// `name` picks among several. Throws an Error if the archive cannot be read.
Program import_program(const std::shared_ptr<const InputFile>& file, std::string_view name = {},
                       const AbsentWeights& absent = {});
/// Likewise, from an archive that was unpacked into the folder `path`.
Program import_folder(const std::string& path, std::string_view name = {},
                      const AbsentWeights& absent = {});
Program import_package(const Package& package);

}  // namespace pt2c
