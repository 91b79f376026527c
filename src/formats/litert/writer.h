#pragma once

#include "formats/registry.h"

namespace pt2c::litert {

/// Each program becomes a signature. The first one's metadata is the file's.
std::vector<WrittenFile> write_model(std::span<const NamedProgram> methods,
                                     const std::string& path);

}  // namespace pt2c::litert
