#include "pt2c/convert.h"

#include <fmt/core.h>

#include "api/conversion.h"
#include "api/conversion_diagnostics.h"
#include "base/platform/platform.h"

namespace pt2c {
namespace {

void protect_input(const Program& program, const std::string& output) {
  std::error_code missing;
  if (program.archive && program.archive->is_plain_file() &&
      std::filesystem::equivalent(platform::path_of(program.archive->path()),
                                  platform::path_of(output), missing)) {
    throw Error(fmt::format("the output {} is the input itself", output));
  }
}

}  // namespace

WeightStorage weight_storage_named(std::string_view name) {
  if (name == "auto") return WeightStorage::Auto;
  if (name == "embed") return WeightStorage::Embed;
  if (name == "external") return WeightStorage::External;
  if (name == "link") return WeightStorage::Link;
  throw Error(fmt::format("weights cannot be `{}`", name), "use auto, embed, external or link");
}

WeightType weight_type_named(std::string_view name) {
  for (const WeightType type : {WeightType::Float16, WeightType::Int8, WeightType::Int4}) {
    if (name == name_of(type)) return type;
  }
  throw Error(fmt::format("weights cannot be quantised to `{}`", name),
              "use float16, int8 or int4");
}

Settings settings_of(const ConvertOptions& options) {
  Settings settings;
  settings.set(kWeights, options.weights);
  settings.set(kNoChecks, !options.checks);
  settings.set(kNarrowFloat64, options.narrow_float64);
  if (options.opset) settings.set(kOpset, *options.opset);
  if (options.signed_weights) settings.set(kSignedWeights, true);
  if (!options.custom_ops.empty()) settings.set(kCustomOps, options.custom_ops);
  if (!options.overloads.empty()) settings.set(kOverloads, options.overloads);
  if (!options.max_dims.empty()) settings.set(kMaxDims, options.max_dims);
  if (options.kernels) settings.set(kKernels, *options.kernels);
  if (options.delegate) settings.set(kDelegateName, *options.delegate);
  if (options.quantize) settings.set(kWeightType, *options.quantize);
  if (options.group_size) settings.set(kGroupSize, *options.group_size);
  if (!options.keep.empty()) settings.set(kKeep, options.keep);
  if (options.runtime) settings.set(kRuntime, *options.runtime);
  if (options.int4_packing) settings.set(kInt4Packing, *options.int4_packing);
  if (options.share_state) settings.set(kShareState, true);
  if (options.genai) settings.set(kGenAi, true);
  if (!options.constants.empty()) settings.set(kConstants, options.constants);
  if (!options.channels_last.empty()) settings.set(kChannelsLast, options.channels_last);
  if (options.integer_io) settings.set(kIntegerIo, true);
  return settings;
}

ConvertResult convert_with(const Backend& backend, const std::vector<NamedModel>& methods,
                           const std::string& output, const ConvertOptions& options) {
  const Settings settings = settings_of(options);
  require_applicable(settings, backend);
  const bool is_lone = methods.size() == 1 && methods[0].name.empty();
  if (methods.empty()) throw Error("there is no model to convert");
  if (!is_lone && backend.compile_methods == nullptr)
    throw Error(fmt::format("{} holds one model, and no named methods", backend.format),
                "convert each archive to a file of its own");
  std::vector<std::string> paths = backend.side_files != nullptr
                                       ? backend.side_files(output, settings)
                                       : std::vector<std::string>();
  paths.push_back(output);
  std::vector<NamedProgram> sources;
  for (const auto& [name, model] : methods) {
    if (name.empty() && !is_lone) throw Error("a method needs a name");
    sources.push_back({name, &model.program()});
    for (const std::string& path : paths) protect_input(model.program(), path);
  }
  const Compiled compiled = is_lone ? backend.compile(*sources[0].program, settings, nullptr)
                                    : backend.compile_methods(sources, settings);
  ConvertResult result{
      conversion_diagnostics(std::string(backend.name), sources, compiled.findings, options),
      {},
      compiled.opset};
  if (has_errors(result.diagnostics)) return result;
  result.node_count = compiled.node_count;
  result.oldest_runtime = compiled.oldest_runtime;
  result.needs = compiled.needs;
  result.delegated = compiled.share;
  result.files = compiled.write(output);
  if (compiled.quantizer) result.quantized = compiled.quantizer->report();
  return result;
}

ConvertResult convert(const std::vector<NamedModel>& methods, const std::string& output,
                      const ConvertOptions& options) {
  for (const NamedModel& each : methods) protect_input(each.model.program(), output);
  return convert_with(backend_for_file(output), methods, output, options);
}

ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options) {
  return convert({{"", model}}, output, options);
}

std::optional<RuntimeNeeds> runtime_needs(const Model& model, const ConvertOptions& options) {
  const Compiled compiled =
      backend_taking(kKernels.option).compile(model.program(), settings_of(options), nullptr);
  return has_errors(compiled.findings) ? std::nullopt : compiled.needs;
}

}  // namespace pt2c
