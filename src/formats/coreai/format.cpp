#include <algorithm>
#include <deque>

#include "base/text.h"
#include "devices/accelerators/rules.h"
#include "formats/coreai/boundary.h"
#include "formats/coreai/devices.h"
#include "formats/coreai/float16.h"
#include "formats/coreai/op.h"
#include "formats/coreai/table.h"
#include "formats/coreai/writer.h"
#include "formats/narrow_weights.h"

namespace pt2c::coreai {
namespace {

/// No integer stands for NaN.
bool loses_nan(const Node& node, ValueId /*operand*/) {
  return node.op->name.starts_with("quantized_decomposed::quantize_");
}

void check_boundary(Lowered& lowered) {
  const Graph& graph = lowered.program.graph;
  const auto refuse = [&](std::string why) {
    if (!has_errors(lowered.findings)) lowered.findings.push_back({kNoRuleFits, std::move(why)});
  };
  const auto check = [&](ValueId id) {
    if (type_code(info(graph.dtype_of(id)).name) == 0)
      refuse("Core AI has no dtype " + to_string(graph.dtype_of(id)));
  };
  std::ranges::for_each(graph.main().inputs, check);
  for_each_value(graph.main().outputs, check);
  graph.for_each_node([&](const Node& node) { for_each_value(node.args, check); });
}

Delegated lower(const Program& source, const Pipeline& pipeline) {
  static const RuleSet kInt32Rules{accelerators::add_int32_rules};
  const bool is_for_cpu = pipeline.options().device.value_or("cpu") == "cpu";
  Recipe recipe{.target = {.title = "Core AI",
                           .rules = {&kInt32Rules, &builtin_rules()},
                           .loses_nan = loses_nan,
                           .hides_state = true,
                           .carries_nan = true},
                .passes = Recipe::Passes::Required,
                .checks_nan_once = true,
                .early_passes = {{"dtypes", with_portable_dtypes}, {"state", with_zeroed_state}}};
  recipe.complete = [&](Lowered& lowered) {
    check_boundary(lowered);
    if (has_errors(lowered.findings)) return;
    Graph& graph = lowered.program.graph;
    accelerators::give_int32_outputs(graph);
    if (!is_for_cpu) compute_in_float16(lowered.program);
    tie_checks_to_outputs(graph);
    store_narrow(graph, [&](ValueId id) { return make_node(graph.context(), "cast", {id}); });
    if (auto change = changed_dtypes(source, lowered.program))
      lowered.findings.push_back(std::move(*change));
  };
  Lowered lowered = pipeline.lower(source, std::move(recipe)).lowered;
  Delegation placed = pipeline.place(lowered);
  return {std::move(lowered), std::move(placed)};
}

Compiled assemble(std::span<const NamedProgram> sources, const Pipeline& pipeline) {
  const auto programs = std::make_shared<std::deque<Program>>();
  std::vector<NamedProgram> functions;
  Compiled compiled{.findings = {}, .oldest_runtime = {"iOS and macOS", "27"}};
  for (const auto& [name, source] : sources) {
    if (std::ranges::count(functions, name, &NamedProgram::name) > 0)
      throw Error("two methods would be called " + name, "name each archive as NAME=PATH");
    Delegated result = lower(*source, pipeline);
    std::ranges::move(result.delegation.placements, std::back_inserter(compiled.placements));
    std::ranges::move(result.lowered.findings, std::back_inserter(compiled.findings));
    compiled.node_count += result.lowered.program.graph.main().nodes.size();
    functions.push_back({name, &programs->emplace_back(std::move(result.lowered.program))});
  }
  compiled.write = [programs, functions,
                    marks = option_marks(*sources[0].program, pipeline.options())](
                       const std::string& path) { return write_model(functions, marks, path); };
  return compiled;
}

WeightFormats weight_formats(const ConvertOptions& /*options*/) {
  return {.kernels = "Core AI", .has_signed_scales = false, .has_float_results = true};
}

std::vector<std::string> side_files(const std::string& /*path*/, const ConvertOptions& options) {
  if (options.weights == WeightStorage::Link || options.weights == WeightStorage::External)
    throw Error("an .aimodel holds its own weights", "leave --weights out: they may exceed 2 GB");
  return {};
}

}  // namespace

Format format() {
  return {.name = "coreai",
          .verdict = "convertible to Core AI",
          .noun = "an .aimodel",
          .extension = ".aimodel",
          .method_name = "main",
          .options = {"--share-state"},
          .rules = builtin_rules,
          .weight_formats = weight_formats,
          .devices = devices(),
          .tables = {{"Core AI operators", "coreai_operators.txt"}},
          .graph_name = "coreai",
          .lower = lower,
          .assemble = assemble,
          .side_files = side_files};
}

}  // namespace pt2c::coreai
