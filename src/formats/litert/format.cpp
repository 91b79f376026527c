#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "devices/ethos/ethos.h"
#include "devices/litert/devices.h"
#include "formats/litert/lower.h"
#include "formats/litert/op.h"
#include "formats/litert/writer.h"

namespace pt2c::litert {
namespace {

Constant constant_in(const std::string& name, std::string_view text) {
  if (is_one_of(text, "true True false False"))
    return Constant::from_elements(DType::Bool, {},
                                   {Element::of_integer(is_one_of(text, "true True") ? 1 : 0)});
  std::vector<Element> integers;
  const std::vector<std::string_view> items = split(text, ',');
  for (const std::string_view item : items) {
    if (const std::optional<int64_t> value = parse_integer(trim(item)))
      integers.push_back(Element::of_integer(*value));
  }
  if (!integers.empty() && integers.size() == items.size())
    return Constant::from_elements(DType::Int64,
                                   items.size() > 1 ? Ints{std::ssize(items)} : Ints(), integers);
  if (const std::optional<double> value = parse_real(text))
    return Constant::from_elements(DType::Float32, {}, {Element::of_real(*value)});
  throw Error(fmt::format("for a .tflite file, --constant {} takes numbers, not `{}`", name,
                          printable(text)));
}

struct Methods {
  void add(const std::string& name, Program program) {
    if (std::ranges::count(named, name, &NamedProgram::name) > 0)
      throw Error(fmt::format("two methods would be called {}", name),
                  "name each archive as NAME=PATH");
    named.push_back({name, &programs.emplace_back(std::move(program))});
  }

  void add_constant(const std::string& name, std::string_view text) {
    Program program{Graph(programs[0].graph.shared_context()), {}, {{"value"}}};
    program.graph.main().outputs = {program.graph.add_constant(constant_in(name, text))};
    add(name, std::move(program));
  }

  std::deque<Program> programs;
  std::vector<NamedProgram> named;
};

Compiled assemble(std::span<const NamedProgram> sources, const Pipeline& pipeline) {
  const ConvertOptions& options = pipeline.options();
  const auto methods = std::make_shared<Methods>();
  Compiled compiled{.findings = {}, .oldest_runtime = {"LiteRT", "1.4"}};
  for (const auto& [name, source] : sources) {
    Delegated result = lower(*source, pipeline);
    Lowered& lowered = result.lowered;
    std::ranges::move(result.delegation.placements, std::back_inserter(compiled.placements));
    std::ranges::move(lowered.findings, std::back_inserter(compiled.findings));
    lowered.program.graph.for_each_node([&](const Node& node) {
      compiled.node_count +=
          node.op->name.ends_with(kDeclaration) || node.op->name.ends_with(kSplice) ? 0 : 1;
      if (!has_errors(compiled.findings) && node.op->name.ends_with(kDeclaration) &&
          BuiltinNode(node).quantization().block != 0)
        compiled.oldest_runtime.version = "2.1";
    });
    methods->add(name, std::move(lowered.program));
  }
  if (has_errors(compiled.findings)) return compiled;
  for (const auto& [name, text] : options.constants) methods->add_constant(name, text);
  methods->programs[0].metadata = option_marks(*sources[0].program, options);
  if (!options.channels_last.empty())
    methods->programs[0].metadata.emplace_back("pt2c.channels_last",
                                               join(options.channels_last, "\n"));
  compiled.write = [methods](const std::string& path) { return write_model(methods->named, path); };
  return compiled;
}

WeightFormats weight_formats(const ConvertOptions& options) {
  return {.kernels = "LiteRT",
          .least_int4_group = 32,
          .has_signed_scales = false,
          .has_float16_scales = true,
          .has_one_int8_scale_per_row = true,
          // The GPU crashes at an int4 table.
          .embeddings_need_int8 = options.device.value_or("cpu") != "cpu"};
}

std::vector<std::string> side_files(const std::string& /*path*/, const ConvertOptions& options) {
  if (options.weights == WeightStorage::Link || options.weights == WeightStorage::External)
    throw Error("a .tflite file holds its own weights",
                "leave --weights out: they may exceed 2 GB");
  return {};
}

std::vector<Device> devices() {
  std::vector<Device> all = ethos_npus();
  std::ranges::move(accelerator_devices(), std::back_inserter(all));
  return all;
}

}  // namespace

Format format() {
  return {.name = "litert",
          .verdict = "convertible to LiteRT",
          .noun = "a .tflite file",
          .extension = ".tflite",
          .method_name = "serving_default",
          .options = {"--channels-last", "--integer-io", "--constant", "--share-state"},
          .rules = builtin_rules,
          .weight_formats = weight_formats,
          .devices = devices(),
          .graph_name = "litert",
          .lower = lower,
          .assemble = assemble,
          .side_files = side_files};
}

}  // namespace pt2c::litert
