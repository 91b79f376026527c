#include "pt2c/convert.h"

#include <fmt/core.h>

#include <filesystem>

#include "api/conversion_diagnostics.h"
#include "onnx/lower.h"
#include "onnx/writer.h"

namespace pt2c {
namespace {

void protect_input(const Program& program, const std::string& output) {
  std::error_code missing;
  if (program.archive && program.archive->is_mapped() &&
      std::filesystem::equivalent(program.archive->path(), output, missing)) {
    throw Error(fmt::format("the output {} is the input itself", output));
  }
}

ConvertResult convert_to_onnx(const Program& source, const std::string& output,
                              const ConvertOptions& options) {
  const auto [lowered, opset] = onnx::lower(source, options);
  ConvertResult result{
      conversion_diagnostics("onnx", source, lowered.findings, options), {}, opset};
  if (has_errors(result.diagnostics)) return result;
  lowered.program.graph.for_each_node([&](const Node&) { ++result.node_count; });
  result.files = onnx::write_model(lowered.program, opset, output, options.weights);
  return result;
}

}  // namespace

ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options) {
  protect_input(model.program(), output);
  if (output.ends_with(".onnx")) return convert_to_onnx(model.program(), output, options);
  throw Error(fmt::format("cannot tell which format {} should have", output),
              "give it the extension .onnx");
}

}  // namespace pt2c
