#include "backends/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace pt2c {

bool Backend::takes(std::string_view option) const {
  return std::ranges::count(options, option) > 0;
}

const Backend& backend_for_file(const std::string& path) {
  for (const Backend& backend : all_backends()) {
    if (path.ends_with(backend.extension)) return backend;
  }
  throw Error(fmt::format("cannot tell which format {} should have", path),
              "give it the extension " +
                  join(all_backends(), " or ", [](const Backend& each) { return each.extension; }));
}

const Backend& backend_taking(std::string_view option) {
  for (const Backend& backend : all_backends()) {
    if (backend.takes(option)) return backend;
  }
  throw std::logic_error(fmt::format("no back end takes {}", option));
}

void require_applicable(const Settings& settings, const Backend& backend) {
  for (const Backend& other : all_backends()) {
    for (const std::string_view option : other.options) {
      if (settings.has(option) && !backend.takes(option))
        throw Error(
            fmt::format("{} is for {}, and not for {}", option, other.format, backend.format));
    }
  }
}

Target with_settings(Target target, const Settings& settings) {
  target.checks = !settings[kNoChecks];
  target.narrows_float64 = settings[kNarrowFloat64];
  return target;
}

}  // namespace pt2c
