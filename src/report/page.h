#pragma once

#include <string>
#include <string_view>

namespace pt2c::reporting {

/// page/report.html as one file, with its style sheet and scripts inside, and `json` as its data.
std::string page_with(std::string_view json);

}  // namespace pt2c::reporting
