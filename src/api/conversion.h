#pragma once

// What the program and the Python module need beyond pt2c/convert.h.

#include "formats/registry.h"
#include "options/table.h"

namespace pt2c {

/// As `convert`, whatever the extension of `output`. A lone model may have no name.
ConvertResult convert_with(const Format& format, const std::vector<NamedModel>& methods,
                           const std::string& output, const ConvertOptions& options);

}  // namespace pt2c
