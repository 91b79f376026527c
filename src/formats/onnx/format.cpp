#include "base/output_file.h"
#include "devices/onnx/devices.h"
#include "formats/onnx/genai.h"
#include "formats/onnx/lower.h"
#include "formats/onnx/registry.h"
#include "formats/onnx/releases.h"
#include "formats/onnx/writer.h"

namespace pt2c::onnx {
namespace {

std::vector<std::string> side_files(const std::string& path, const ConvertOptions& options) {
  if (!options.genai) return {};
  return {GenAiDecoder::config_path(path)};
}

WeightFormats weight_formats(const ConvertOptions& options) {
  // On x86, the fastest kernels add two products in 16 bits.
  const bool may_saturate = options.device.value_or("cpu") == "cpu" && !options.signed_weights;
  return {.ties_need_int8 = !options.runtime,
          .largest_weight = may_saturate ? 64 : 127,
          .has_float_results = true};
}

Delegated lower_and_place(const Program& source, const Pipeline& pipeline) {
  Delegated result{lower(source, pipeline).lowered};
  result.delegation = pipeline.place(result.lowered);
  return result;
}

Compiled assemble(std::span<const NamedProgram> methods, const Pipeline& pipeline) {
  const ConvertOptions& options = pipeline.options();
  if (!options.constants.empty() && !options.genai)
    throw Error("for ONNX, --constant needs --genai");
  const auto model = std::make_shared<LoweredModel>(lower(*methods[0].program, pipeline));
  Compiled compiled{.findings = model->lowered.findings, .opset = model->opset};
  if (has_errors(compiled.findings)) return compiled;
  compiled.placements = pipeline.place(model->lowered).placements;
  Program& program = model->lowered.program;
  program.graph.for_each_node([&](const Node&) { ++compiled.node_count; });
  compiled.oldest_runtime = {"ONNX Runtime", oldest_release(program.graph, model->opset)};
  program.metadata = option_marks(*methods[0].program, options);
  std::optional<GenAiDecoder> decoder;
  if (options.genai) decoder.emplace(program, model->shares_cache, options.constants);
  compiled.write = [model, decoder, weights = options.weights](const std::string& path) {
    std::optional<SideFile> config;
    if (decoder) config = {GenAiDecoder::config_path(path), decoder->config(path)};
    return write_model(model->lowered.program, model->opset, path, weights, config);
  };
  return compiled;
}

}  // namespace

Format format() {
  return {.name = "onnx",
          .verdict = "convertible to ONNX",
          .noun = "ONNX",
          .extension = ".onnx",
          .options = {"--opset", "--signed-weights", "--custom-op", "an overload", "--genai",
                      "--constant"},
          .runtime = "onnxruntime",
          .rules = builtin_rules,
          .weight_formats = weight_formats,
          .devices = accelerator_devices(),
          .tables = {{"ONNX operators", "onnx_operators.txt"}},
          .graph_name = "onnx",
          .lower = lower_and_place,
          .assemble = assemble,
          .side_files = side_files};
}

}  // namespace pt2c::onnx
