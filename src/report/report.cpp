#include "pt2c/report.h"

#include <algorithm>
#include <cmath>

#include "api/conversion.h"
#include "api/targets.h"
#include "ir/tied_weights.h"
#include "pt2c/version.h"
#include "report/page.h"
#include "report/sections.h"

namespace pt2c {
namespace {

using reporting::PageWriter;

/// The first of each name.
std::vector<std::string> distinct(const std::vector<std::string>& names) {
  std::vector<std::string> kept;
  for (const std::string& name : names) {
    if (std::find(kept.begin(), kept.end(), name) == kept.end()) kept.push_back(name);
  }
  return kept;
}

void write_summary(PageWriter& json, const Summary& summary) {
  const auto write_port = [&](const Summary::Port& port) {
    json.text("name", port.name).text("type", port.type).text("updates", port.updates);
  };
  json.text("torch", summary.torch_version).number("parameters", summary.parameters.elements);
  json.objects("inputs", summary.inputs, write_port)
      .objects("outputs", summary.outputs, write_port);
  json.objects("dimensions", summary.dimensions, [&](const Summary::Dimension& each) {
    json.text("symbol", each.symbol).text("place", each.place);
    json.text("range", "from " + std::to_string(each.min) +
                           (each.max ? " to " + std::to_string(*each.max) : " up"));
  });
}

void write_weights(PageWriter& json, const Program& program) {
  json.objects("weights", stored_weights(program), [&](const StoredWeight& weight) {
    json.text("name", weight.input->name).number("bytes", weight.constant->byte_size());
    json.text("type", to_string(program.graph.type_of(weight.input->value.value())));
    if (weight.tied_to != nullptr) json.text("tiedTo", weight.tied_to->name);
  });
}

/// Of the layers, in the format that `target` belongs to.
void write_losses(PageWriter& json, const Program& program, const std::string& target,
                  const ConvertOptions& options) {
  const auto has_target = [&](const Format& format) {
    return format.name == target || std::ranges::count(format.devices, target, &Device::name) > 0;
  };
  const auto format = std::ranges::find_if(all_formats(), has_target);
  if (format == all_formats().end()) return;
  const Compiled compiled = compile(*format, {{"", &program}}, options);
  if (has_errors(compiled.findings)) return;
  json.objects("losses", compiled.quantizer->report().losses, [&](const WeightLoss& each) {
    json.text("name", each.name).number("bits", static_cast<uint64_t>(each.bits));
    json.number("perMillion", static_cast<uint64_t>(std::fmin(each.error, 1e3) * 1e6));
  });
}

}  // namespace

std::vector<std::string> report_targets() {
  std::vector<std::string> names;
  for (const CheckTarget& target : all_targets()) {
    if (target.is_converted) names.emplace_back(target.name);
  }
  for (const std::vector<std::string>& more : {partition_targets(), check_targets()})
    names.insert(names.end(), more.begin(), more.end());
  return distinct(names);
}

std::string report(const Model& model, const ReportOptions& options) {
  const Program& program = model.program();
  std::vector<std::string> targets =
      options.targets.empty() ? report_targets() : distinct(options.targets);
  // Each target takes a calibration of its own.
  if (options.targets.empty() && !options.check.calibrate.empty()) targets.resize(1);
  const reporting::Outline outline(program);
  PageWriter json;
  json.begin_object();
  json.text("title", options.title).text("version", version());
  write_summary(json, model.summary());
  write_weights(json, program);
  outline.write(json);
  if (!options.check.calibrate.empty()) write_losses(json, program, targets[0], options.check);
  json.objects("targets", targets, [&](const std::string& target) {
    reporting::write_target(json, model, outline, target, options);
  });
  if (const Format& planner = format_taking("--max-dim");
      std::ranges::count(targets, planner.name) > 0) {
    reporting::write_memory(json, compile(planner, {{"", &program}}, options.check), outline);
  }
  return reporting::page_with(json.end_object().finish());
}

}  // namespace pt2c
