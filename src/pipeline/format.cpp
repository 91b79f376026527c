#include "pipeline/format.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "partition/codes.h"
#include "pipeline/quantization.h"

namespace pt2c {
namespace {

/// Names each node that the device rejects. Those that it strands are only counted.
void report_placements(const Device& device, Compiled& compiled) {
  const auto stranded = std::ranges::count(compiled.placements, true, &Placement::is_stranded);
  DelegatedShare& share = compiled.share.emplace(DelegatedShare{std::string(device.title)});
  std::set<std::pair<const Origin*, std::string_view>> told;
  for (const Placement& each : compiled.placements) {
    share.partitions =
        std::max<uint64_t>(share.partitions, each.partition ? *each.partition + 1 : 0);
    share.macs += each.macs;
    share.delegated_macs += each.partition ? each.macs : 0;
    if (each.reason.empty() || each.is_stranded || !told.emplace(each.origin, each.reason).second)
      continue;
    const std::string_view op = each.origin != nullptr ? each.origin->op : "a part of the model";
    Finding finding{device.has_fallback ? kStaysOnCpu : kNoKernelOnDevice,
                    fmt::format("{} does not run on {}: {}", op, device.title, each.reason),
                    each.origin,
                    {},
                    each.help.empty()
                        ? "compute it outside the model, or express it with other operators"
                        : each.help};
    if (stranded > 0)
      finding.notes.push_back(
          fmt::format("{} that it would take stay on the CPU too", counted(stranded, "operator")));
    compiled.findings.push_back(std::move(finding));
  }
}

}  // namespace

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
  if (const Device* device = chosen_device(format, options)) report_placements(*device, compiled);
  compiled.quantizer = pipeline.quantizer();
  if (compiled.quantizer && !has_errors(compiled.findings))
    pipeline.quantizer()->kept().require_all_used();
  return compiled;
}

const Device* chosen_device(const Format& format, const ConvertOptions& options) {
  const std::string kind = options.device.value_or("cpu");
  std::vector<std::string_view> kinds{"cpu"};
  for (const Device& device : format.devices) {
    if (device.kind.empty()) continue;
    if (device.kind == kind) return &device;
    kinds.push_back(device.kind);
  }
  if (kind == kinds[0]) return nullptr;
  throw Error(fmt::format("--device {} is not for {}", printable(kind), format.noun),
              "use " + join(kinds, " or "));
}

ConvertOptions options_for(const Device& device, ConvertOptions options) {
  if (device.is_delegate()) options.delegate = device.name;
  if (!device.kind.empty()) options.device = device.kind;
  return options;
}

Marks option_marks(const Program& source, const ConvertOptions& options) {
  Marks marks;
  if (options.quantize || options.activations)
    marks.emplace_back("pt2c.quantized", name_of(options.quantize.value_or(WeightType::Int8)));
  if (options.device.value_or("cpu") != "cpu") marks.emplace_back("pt2c.device", *options.device);
  if (!options.image) return marks;
  size_t position = 0;
  for (const Input& input : source.inputs) {
    if (input.name == options.image) break;
    position += input.is_weight() ? 0 : 1;
  }
  const Normalization normalization = normalization_for(options).value();
  marks.emplace_back("pt2c.image", fmt::format("input={} mean={} std={}", position,
                                               join(normalization.mean, ",", format_real),
                                               join(normalization.deviation, ",", format_real)));
  return marks;
}

}  // namespace pt2c
