#include "backends/backend.h"

#include "backends/onnx/lower.h"
#include "backends/onnx/registry.h"
#include "backends/onnx/writer.h"

namespace pt2c::onnx {
namespace {

Compiled compile(const Program& source, const Settings& settings, std::vector<Attempt>* attempts) {
  const auto model = std::make_shared<const LoweredModel>(lower(source, settings, attempts));
  Compiled compiled{.findings = model->lowered.findings, .opset = model->opset};
  model->lowered.program.graph.for_each_node([&](const Node&) { ++compiled.node_count; });
  compiled.write = [model, weights = settings[kWeights]](const std::string& path) {
    return write_model(model->lowered.program, model->opset, path, weights);
  };
  return compiled;
}

}  // namespace

Backend backend() {
  return {.name = "onnx",
          .verdict = "convertible to ONNX",
          .format = "ONNX",
          .extension = ".onnx",
          .options = {kOpset.option, kSignedWeights.option, kCustomOps.option, kOverloads.option},
          .rules = builtin_rules,
          .compile = compile,
          .graph_name = "onnx",
          .lower = [](const Program& source, const Settings& settings) {
            return lower(source, settings).lowered;
          }};
}

}  // namespace pt2c::onnx
