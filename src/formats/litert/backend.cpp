#include "formats/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "devices/ethos/ethos.h"
#include "formats/litert/lower.h"
#include "formats/litert/op.h"
#include "formats/litert/writer.h"
#include "base/text.h"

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

Compiled compile(std::span<const NamedProgram> sources, const Settings& settings,
                 std::vector<Attempt>* attempts) {
  const SharedBuffers shared = shared_buffers(sources, settings);
  const Lowering lowering(settings, shared.names);
  const auto methods = std::make_shared<Methods>();
  Compiled compiled{.findings = shared.findings,
                    .oldest_runtime = {"LiteRT", "1.4"},
                    .quantizer = lowering.quantizer()};
  for (const auto& [name, source] : sources) {
    Lowered lowered = lowering.lower(*source, attempts);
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
  for (const auto& [name, text] : settings[kConstants]) methods->add_constant(name, text);
  if (lowering.quantizer()) {
    lowering.quantizer()->require_patterns_used();
    methods->programs[0].metadata.emplace_back(kQuantizedMark, name_of(settings[kWeightType]));
  }
  if (settings.has(kChannelsLast.option))
    methods->programs[0].metadata.emplace_back("pt2c.channels_last",
                                               join(settings[kChannelsLast], "\n"));
  compiled.write = [methods](const std::string& path) { return write_model(methods->named, path); };
  return compiled;
}

std::vector<std::string> side_files(const std::string& /*path*/, const Settings& settings) {
  if (settings[kWeights] == WeightStorage::Link || settings[kWeights] == WeightStorage::External)
    throw Error("a .tflite file holds its own weights",
                "leave --weights out: they may exceed 2 GB");
  return {};
}

}  // namespace

Backend backend() {
  return {
      .name = "litert",
      .verdict = "convertible to LiteRT",
      .format = "a .tflite file",
      .extension = ".tflite",
      .options = {kChannelsLast.option, kIntegerIo.option, kConstants.option, kShareState.option},
      .rules = builtin_rules,
      .delegates = ethos_npus(),
      .compile =
          [](const Program& source, const Settings& settings, std::vector<Attempt>* attempts) {
            return compile(std::array{NamedProgram{"serving_default", &source}}, settings,
                           attempts);
          },
      .compile_methods =
          [](std::span<const NamedProgram> methods, const Settings& settings) {
            return compile(methods, settings, nullptr);
          },
      .graph_name = "litert",
      .lower = [](const Program& source,
                  const Settings& settings) { return Lowering(settings).lower(source, nullptr); },
      .side_files = side_files};
}

}  // namespace pt2c::litert
