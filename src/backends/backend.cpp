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

void require_own_runtime(const Settings& settings, const Backend& backend) {
  if (const auto runtime = settings.find(kRuntime); runtime && *runtime != backend.runtime) {
    throw Error(fmt::format("--runtime {} is not for {}", printable(*runtime), backend.format),
                backend.runtime.empty() ? "" : fmt::format("use --runtime {}", backend.runtime));
  }
}

void require_applicable(const Settings& settings, const Backend& backend) {
  require_own_runtime(settings, backend);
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

std::optional<QuantizeOptions> quantize_options(const Settings& settings) {
  const std::optional<WeightType> type = settings.find(kWeightType);
  if (!type && settings.has(kKeep.option)) throw Error("--keep needs --quantize");
  if (type.value_or(WeightType::Float16) == WeightType::Float16 && settings.has(kGroupSize.option))
    throw Error("--group-size needs --quantize int8 or int4");
  if (!type) return std::nullopt;
  if (settings[kWeights] == WeightStorage::Link)
    throw Error("--quantize changes the weights, so they cannot be linked");
  const int group = settings.find(kGroupSize).value_or(32);
  if (group < 16 || group > 256 || (group & (group - 1)) != 0)
    throw Error(fmt::format("no kernel takes groups of {}", group),
                "use --group-size 16, 32, 64, 128 or 256");
  return QuantizeOptions{*type, group, settings[kKeep]};
}

std::string_view name_of(WeightType type) {
  constexpr std::string_view kNames[] = {"float16", "int8", "int4"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace pt2c
