#pragma once

#include "formats/executorch/pte/bundle.h"
#include "pt2c/output.h"

namespace pt2c::pte {

/// `model.ptd` for `model.pte`.
std::string data_path(const std::string& path);

/// Writes the .pte file, and with external weights its .ptd, streaming them from the archive.
std::vector<WrittenFile> write_program(const Bundle& bundle, const std::string& path,
                                       WeightStorage weights);

}  // namespace pt2c::pte
