#include "formats/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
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
  target.narrows_weights = settings.has(kWeightType.option);
  target.int4_packing = settings[kInt4Packing];
  std::ranges::transform(target.int4_packing, target.int4_packing.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (settings.has(kInt4Packing.option) && !is_one_of(target.int4_packing, "avx512 avx2 default")) {
    throw Error(fmt::format("--int4-packing cannot be `{}`", printable(target.int4_packing)),
                "use avx512, avx2, or default for any other processor");
  }
  return target;
}

SharedBuffers shared_buffers(std::span<const NamedProgram> methods, const Settings& settings) {
  SharedBuffers shared;
  if (methods.size() < 2) return shared;
  std::set<std::string_view> written;
  for (const NamedProgram& each : methods) written.merge(written_weights(*each.program));
  std::map<std::string_view, std::vector<std::string>> owners;
  for (const auto& [method, program] : methods) {
    for (const Input& input : program->inputs) {
      if (input.is_weight() && written.contains(input.name)) owners[input.name].push_back(method);
    }
  }
  for (const auto& [name, in_methods] : owners) {
    if (in_methods.size() > 1) shared.names.insert(name);
  }
  if (shared.names.empty() || settings[kShareState]) return shared;
  const std::string_view first = *shared.names.begin();
  shared.findings.push_back(
      {kUnsharedState,
       fmt::format("the methods {} each have a buffer {}, which is mutated",
                   join(owners[first], " and "), first),
       nullptr,
       {fmt::format("{} so named may be one state, or may be unrelated",
                    counted(shared.names.size(), "buffer"))},
       "pass --share-state to share them; or rename them, or write a file for each archive"});
  return shared;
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
