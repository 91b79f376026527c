#pragma once

#include "pipeline/format.h"

namespace pt2c::coreai {

/// Writes the folder `path`: the bytecode, its SHA-256 and the metadata.
std::vector<WrittenFile> write_model(std::span<const NamedProgram> functions, const Marks& marks,
                                     const std::string& path);

}  // namespace pt2c::coreai
