#include <fmt/core.h>
#include <algorithm>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/conversion_options.h"
#include "formats/registry.h"
#include "ir/text_form.h"
#include "options/table.h"
#include "passes/fusions/fusions.h"

namespace pt2c::cli {
namespace {

std::string ports_text(std::string_view title, const std::vector<Summary::Port>& ports) {
  std::string text = fmt::format("{}\n", title);
  for (const Summary::Port& port : ports) {
    const std::string updates = port.updates.empty() ? "" : ", the new value of " + port.updates;
    text += printable(fmt::format("  {}: {}{}", port.name, port.type, updates)) + "\n";
  }
  return text;
}

std::string weights_text(std::string_view title, const Summary::Weights& weights) {
  return fmt::format("{}: {} in {}, {}\n", title, counted(weights.elements, "element"),
                     counted(weights.tensors, "tensor"), format_bytes(weights.bytes));
}

std::string summary_text(const Summary& summary) {
  std::string text;
  if (!summary.torch_version.empty())
    text += "exported by PyTorch " + printable(summary.torch_version) + "\n";
  text += ports_text("inputs", summary.inputs) + ports_text("outputs", summary.outputs);
  if (!summary.dimensions.empty()) text += "dimensions\n";
  for (const Summary::Dimension& each : summary.dimensions) {
    const std::string place = each.place.empty() ? "" : " (" + each.place + ")";
    const std::string upper = each.max ? fmt::format("to {}", *each.max) : "up";
    text +=
        printable(fmt::format("  {}{}: from {} {}", each.symbol, place, each.min, upper)) + "\n";
  }
  text += weights_text("parameters", summary.parameters) +
          weights_text("buffers and constants", summary.buffers);
  text += "operators\n";
  for (const auto& [op, count] : summary.operators)
    text += fmt::format("{:7}  {}\n", count, printable(op));
  return text;
}

void write_ports(JsonWriter& json, std::string_view key, const std::vector<Summary::Port>& ports) {
  json.key(key).begin_array();
  for (const Summary::Port& port : ports) {
    json.begin_object().key("name").string(port.name).key("type").string(port.type);
    if (!port.updates.empty()) json.key("updates").string(port.updates);
    json.end_object();
  }
  json.end_array();
}

void write_weights(JsonWriter& json, std::string_view key, const Summary::Weights& weights) {
  json.key(key).begin_object();
  json.key("count").integer(static_cast<int64_t>(weights.elements));
  json.key("tensors").integer(static_cast<int64_t>(weights.tensors));
  json.key("bytes").integer(static_cast<int64_t>(weights.bytes)).end_object();
}

std::string summary_json(const Summary& summary, const std::optional<std::string>& graph) {
  JsonWriter json;
  json.begin_object().key("torch_version").string(summary.torch_version);
  write_ports(json, "inputs", summary.inputs);
  write_ports(json, "outputs", summary.outputs);
  json.key("dimensions").begin_array();
  for (const Summary::Dimension& each : summary.dimensions) {
    json.begin_object().key("symbol").string(each.symbol).key("place").string(each.place);
    json.key("min").integer(each.min).key("max");
    (each.max ? json.integer(*each.max) : json.null()).end_object();
  }
  json.end_array();
  write_weights(json, "parameters", summary.parameters);
  write_weights(json, "buffers", summary.buffers);
  json.key("operators").begin_array();
  for (const auto& [op, count] : summary.operators) {
    json.begin_object()
        .key("op")
        .string(op)
        .key("count")
        .integer(static_cast<int64_t>(count))
        .end_object();
  }
  json.end_array();
  if (graph) json.key("graph").string(*graph);
  return json.end_object().finish();
}

std::vector<std::string> graph_names() {
  std::vector<std::string> names{"primitives"};
  for (const Format& each : all_formats()) names.emplace_back(each.graph_name);
  return names;
}

/// The graph after the pass that the user names, or else the errors that kept it from getting
/// there.
std::optional<std::string> lowered_graph(const Model& model, const Arguments& arguments,
                                         std::vector<Finding>& findings) {
  const auto format =
      std::ranges::find(all_formats(), arguments.text("--target"), &Format::graph_name);
  if (format == all_formats().end()) {
    if (arguments.has("--after")) throw Error("--target primitives has no passes");
    const Lowered lowered = legalise(
        model.program(),
        {.title = "primitives", .walk = {.keeps_primitives = true, .fusions = &weight_fusions()}});
    findings = lowered.findings;
    return has_errors(findings) ? std::nullopt : std::optional(print_program(lowered.program));
  }
  ConvertOptions options = conversion_options(arguments);
  // A delegate would hide most of the last graph.
  if (format->takes("--delegate") && !options.delegate && !arguments.has("--after"))
    options.delegate = "none";
  require_applicable(options, *format);
  const std::string wanted = arguments.text("--after", kLastPass);
  std::optional<std::string> graph;
  std::vector<std::string_view> passes;
  const auto after_pass = [&](std::string_view pass, const Program& program) {
    passes.push_back(pass);
    if (pass == wanted) graph = print_program(program);
  };
  findings =
      compile(*format, {{"", &model.program()}}, options, {.after_pass = after_pass}).findings;
  if (graph) std::erase_if(findings, [](const Finding& each) { return each.code.is_error(); });
  if (graph || has_errors(findings)) return graph;
  throw Error(fmt::format("no pass `{}` has run", printable(wanted)),
              "with these options, there are " + join(passes, ", "));
}

Exit print_lowered_graph(const Model& model, const Arguments& arguments, Console& console) {
  std::vector<Finding> findings;
  const std::optional<std::string> lowered = lowered_graph(model, arguments, findings);
  Diagnostics diagnostics(arguments.text("--target"));
  diagnostics.add(findings);
  console.err << to_text(diagnostics.all(), console.colour_err);
  if (!lowered) return Exit::DoesNotFit;
  const std::string& graph = *lowered;
  console.out << (arguments.text("--format") == "json" ? summary_json(model.summary(), graph)
                                                       : graph);
  return Exit::Done;
}

Exit run_inspect(const Arguments& arguments, Console& console) {
  const bool wants_graph = arguments.has("--graph");
  if (arguments.has("--target") && !wants_graph) throw Error("--target needs --graph");
  if (arguments.has("--after") && !arguments.has("--target")) throw Error("--after needs --target");
  const Model model = open_model(arguments, console);
  if (arguments.has("--target")) return print_lowered_graph(model, arguments, console);
  const auto graph = wants_graph ? std::optional(model.graph_text()) : std::nullopt;
  if (arguments.text("--format") == "json") {
    console.out << summary_json(model.summary(), graph);
  } else {
    console.out << summary_text(model.summary()) << (graph ? "\n" + *graph : "");
  }
  return Exit::Done;
}

}  // namespace

Command inspect_command() {
  return {
      "inspect", "Show a model's inputs, outputs, weights and operators",
      with_model_options(with_lowering_options({
          {"--graph", "", "Print the graph too"},
          {"--target", "TARGET", "With --graph: print only the graph, as lowered for this target",
           Option::Use::Optional, graph_names()},
          {"--after", "PASS",
           "With --target: print the graph as this pass leaves it, such as canonicalise"},
          {"--format", "FORMAT", "", Option::Use::Optional, {"text", "json"}},
      })),
      run_inspect};
}

}  // namespace pt2c::cli
