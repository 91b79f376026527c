#include "formats/backend.h"

#include "formats/onnx/genai.h"
#include "formats/onnx/lower.h"
#include "formats/onnx/registry.h"
#include "formats/onnx/releases.h"
#include "formats/onnx/writer.h"
#include "base/output_file.h"

namespace pt2c::onnx {
namespace {

std::vector<std::string> side_files(const std::string& path, const Settings& settings) {
  if (!settings[kGenAi]) return {};
  return {GenAiDecoder::config_path(path)};
}

Compiled compile(const Program& source, const Settings& settings, std::vector<Attempt>* attempts) {
  if (settings.has(kConstants.option) && !settings[kGenAi])
    throw Error("for ONNX, --constant needs --genai");
  const auto model = std::make_shared<LoweredModel>(lower(source, settings, attempts));
  Compiled compiled{
      .findings = model->lowered.findings, .opset = model->opset, .quantizer = model->quantizer};
  if (has_errors(compiled.findings)) return compiled;
  Program& program = model->lowered.program;
  program.graph.for_each_node([&](const Node&) { ++compiled.node_count; });
  compiled.oldest_runtime = {"ONNX Runtime", oldest_release(program.graph, model->opset)};
  if (model->quantizer) {
    model->quantizer->require_patterns_used();
    program.metadata.emplace_back(kQuantizedMark, name_of(settings[kWeightType]));
  }
  std::optional<GenAiDecoder> decoder;
  if (settings[kGenAi]) decoder.emplace(program, model->shares_cache, settings[kConstants]);
  compiled.write = [model, decoder, weights = settings[kWeights]](const std::string& path) {
    std::optional<SideFile> config;
    if (decoder) config = {GenAiDecoder::config_path(path), decoder->config(path)};
    return write_model(model->lowered.program, model->opset, path, weights, config);
  };
  return compiled;
}

}  // namespace

Backend backend() {
  return {.name = "onnx",
          .verdict = "convertible to ONNX",
          .format = "ONNX",
          .extension = ".onnx",
          .options = {kOpset.option, kSignedWeights.option, kCustomOps.option, kOverloads.option,
                      kGenAi.option, kConstants.option},
          .runtime = "onnxruntime",
          .rules = builtin_rules,
          .compile = compile,
          .graph_name = "onnx",
          .lower = [](const Program& source,
                      const Settings& settings) { return lower(source, settings).lowered; },
          .side_files = side_files};
}

}  // namespace pt2c::onnx
