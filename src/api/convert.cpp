#include "pt2c/convert.h"

#include <fmt/core.h>

#include <filesystem>

#include "api/conversion.h"
#include "api/conversion_diagnostics.h"

namespace pt2c {
namespace {

void protect_input(const Program& program, const std::string& output) {
  std::error_code missing;
  if (program.archive && program.archive->is_plain_file() &&
      std::filesystem::equivalent(program.archive->path(), output, missing)) {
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
  return settings;
}

ConvertResult convert_with(const Backend& backend, const Model& model, const std::string& output,
                           const ConvertOptions& options) {
  const Program& source = model.program();
  const Settings settings = settings_of(options);
  require_applicable(settings, backend);
  protect_input(source, output);
  if (backend.side_files != nullptr) {
    for (const std::string& path : backend.side_files(output, settings))
      protect_input(source, path);
  }
  const Compiled compiled = backend.compile(source, settings, nullptr);
  ConvertResult result{
      conversion_diagnostics(std::string(backend.name), source, compiled.findings, options),
      {},
      compiled.opset};
  if (has_errors(result.diagnostics)) return result;
  result.node_count = compiled.node_count;
  result.needs = compiled.needs;
  result.delegated = compiled.share;
  result.files = compiled.write(output);
  return result;
}

ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options) {
  protect_input(model.program(), output);
  return convert_with(backend_for_file(output), model, output, options);
}

std::optional<RuntimeNeeds> runtime_needs(const Model& model, const ConvertOptions& options) {
  const Compiled compiled =
      backend_taking(kKernels.option).compile(model.program(), settings_of(options), nullptr);
  return has_errors(compiled.findings) ? std::nullopt : compiled.needs;
}

}  // namespace pt2c
