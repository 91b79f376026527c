#pragma once

#include "backends/executorch/pte/assemble.h"

namespace pt2c::pte {

/// `model.ptd` for `model.pte`.
std::string data_path(const std::string& path);

/// Writes the .pte file, and with external weights its .ptd, streaming them from the archive.
std::vector<WrittenFile> write_program(const Assembled& assembled, const std::string& path,
                                       WeightStorage weights);

}  // namespace pt2c::pte
