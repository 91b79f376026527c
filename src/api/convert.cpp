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

ConvertResult convert_with(const Format& format, const std::vector<NamedModel>& methods,
                           const std::string& output, const ConvertOptions& options) {
  require_applicable(options, format);
  if (methods.empty()) throw Error("there is no model to convert");
  std::vector<std::string> paths = format.side_files != nullptr ? format.side_files(output, options)
                                                                : std::vector<std::string>();
  paths.push_back(output);
  std::vector<NamedProgram> sources;
  for (const auto& [name, model] : methods) {
    sources.push_back({name, &model.program()});
    for (const std::string& path : paths) protect_input(model.program(), path);
  }
  const Compiled compiled = compile(format, sources, options);
  ConvertResult result{
      conversion_diagnostics(std::string(format.name), sources, compiled.findings, options),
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
  return convert_with(format_for_file(output), methods, output, options);
}

ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options) {
  return convert({{"", model}}, output, options);
}

std::optional<RuntimeNeeds> runtime_needs(const Model& model, const ConvertOptions& options) {
  const Compiled compiled = compile(format_taking("--kernels"), {{"", &model.program()}}, options);
  return has_errors(compiled.findings) ? std::nullopt : compiled.needs;
}

}  // namespace pt2c
