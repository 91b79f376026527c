#include "pt2c/convert.h"

#include <fmt/core.h>

#include <filesystem>

#include "api/conversion.h"
#include "api/conversion_diagnostics.h"
#include "backends/executorch/edge/lower.h"
#include "backends/executorch/pte/writer.h"
#include "backends/onnx/lower.h"
#include "backends/onnx/writer.h"

namespace pt2c {
namespace {

void protect_input(const Program& program, const std::string& output) {
  std::error_code missing;
  if (program.archive && program.archive->is_plain_file() &&
      std::filesystem::equivalent(program.archive->path(), output, missing)) {
    throw Error(fmt::format("the output {} is the input itself", output));
  }
}

ConvertResult convert_to_executorch(const Program& source, const std::string& output,
                                    const ConvertOptions& options) {
  if (options.opset) throw Error("--opset is for ONNX, and not for a .pte file");
  if (options.signed_weights) throw Error("--signed-weights is for ONNX, and not for a .pte file");
  if (options.weights == WeightStorage::Link) {
    throw Error("an ExecuTorch program cannot link to the archive's weights",
                "use --weights external for a .ptd file beside it");
  }
  if (options.weights == WeightStorage::External) protect_input(source, pte::data_path(output));
  const pte::Compiled compiled = pte::compile(source, options);
  ConvertResult result{conversion_diagnostics("executorch", source, compiled.findings, options),
                       {}};
  if (has_errors(result.diagnostics)) return result;
  result.node_count = compiled.method.instructions.size();
  result.needs = compiled.needs();
  result.files = pte::write_program(compiled, output, options.weights);
  return result;
}

}  // namespace

WeightStorage weight_storage_named(std::string_view name) {
  if (name == "auto") return WeightStorage::Auto;
  if (name == "embed") return WeightStorage::Embed;
  if (name == "external") return WeightStorage::External;
  if (name == "link") return WeightStorage::Link;
  throw Error(fmt::format("weights cannot be `{}`", name), "use auto, embed, external or link");
}

ConvertResult convert_to_onnx(const Model& model, const std::string& output,
                              const ConvertOptions& options) {
  const Program& source = model.program();
  protect_input(source, output);
  if (options.kernels || !options.max_dims.empty())
    throw Error("--kernels and --max-dim are for a .pte file, and not for ONNX");
  const auto [lowered, opset] = onnx::lower(source, options);
  ConvertResult result{
      conversion_diagnostics("onnx", source, lowered.findings, options), {}, opset};
  if (has_errors(result.diagnostics)) return result;
  lowered.program.graph.for_each_node([&](const Node&) { ++result.node_count; });
  result.files = onnx::write_model(lowered.program, opset, output, options.weights);
  return result;
}

ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options) {
  if (output.ends_with(".onnx")) return convert_to_onnx(model, output, options);
  protect_input(model.program(), output);
  if (output.ends_with(".pte")) return convert_to_executorch(model.program(), output, options);
  throw Error(fmt::format("cannot tell which format {} should have", output),
              "give it the extension .onnx or .pte");
}

std::optional<RuntimeNeeds> runtime_needs(const Model& model, const ConvertOptions& options) {
  const pte::Compiled compiled = pte::compile(model.program(), options);
  return has_errors(compiled.findings) ? std::nullopt : std::optional(compiled.needs());
}

}  // namespace pt2c
