#pragma once

#include <string_view>

namespace pt2c {

/// The text of `data/<name>` or `src/report/page/<name>`, which the build embeds.
std::string_view embedded_file(std::string_view name);

}  // namespace pt2c
