#pragma once

// What the program and the Python module need beyond pt2c/convert.h.

#include <string_view>

#include "formats/backend.h"
#include "pt2c/convert.h"

namespace pt2c {

/// Such as `external`. Throws an Error that lists the names if there is none.
WeightStorage weight_storage_named(std::string_view name);
/// Such as `int4`. Likewise.
WeightType weight_type_named(std::string_view name);

Settings settings_of(const ConvertOptions& options);

/// As `convert`, whatever the extension of `output`. A lone model may have no name.
ConvertResult convert_with(const Backend& backend, const std::vector<NamedModel>& methods,
                           const std::string& output, const ConvertOptions& options);

}  // namespace pt2c
