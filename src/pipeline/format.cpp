#include "pipeline/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace pt2c {

bool Format::takes(std::string_view option) const {
  return std::ranges::count(options, option) > 0;
}

Compiled compile(const Format& format, std::vector<NamedProgram> methods,
                 const ConvertOptions& options, Inquiry inquiry) {
  if (options.runtime && *options.runtime != format.runtime) {
    throw Error(fmt::format("--runtime {} is not for {}", printable(*options.runtime), format.noun),
                format.runtime.empty() ? "" : fmt::format("use --runtime {}", format.runtime));
  }
  if (methods.size() == 1 && methods[0].name.empty()) {
    methods[0].name = format.method_name;
  } else if (format.method_name.empty()) {
    throw Error(fmt::format("{} holds one model, and no named methods", format.noun),
                "convert each archive to a file of its own");
  } else if (std::ranges::count(methods, "", &NamedProgram::name) > 0) {
    throw Error("a method needs a name");
  }
  const Pipeline pipeline(format, methods, options, std::move(inquiry));
  if (has_errors(pipeline.findings())) return {pipeline.findings()};
  Compiled compiled = format.assemble(methods, pipeline);
  compiled.quantizer = pipeline.quantizer();
  if (compiled.quantizer && !has_errors(compiled.findings))
    compiled.quantizer->require_patterns_used();
  return compiled;
}

ConvertOptions options_for(const Device& device, ConvertOptions options) {
  if (device.is_delegate) options.delegate = device.name;
  return options;
}

std::string_view name_of(WeightType type) {
  constexpr std::string_view kNames[] = {"float16", "int8", "int4"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace pt2c
