#include <cctype>

#include "api/explain.h"
#include "cli/conversion_options.h"
#include "formats/registry.h"

namespace pt2c::cli {
namespace {

bool looks_like_code(std::string_view topic) {
  return topic.size() > 1 && std::string_view("EWew").find(topic[0]) != std::string_view::npos &&
         topic.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

std::string explanation(const Arguments& arguments, const Console& console) {
  std::string topic = arguments.text("TOPIC");
  if (arguments.has("--node")) {
    if (topic.empty()) throw Error("--node needs a model", "pt2c explain MODEL --node NAME");
    return explain_node(console.open(topic, arguments.text("--program"), ""),
                        arguments.text("--node"),
                        arguments.text("--target", std::string(all_formats()[0].name)),
                        {conversion_options(arguments), false, {}});
  }
  if (topic.empty()) return list_codes();
  if (topic.ends_with(".pt2")) {
    throw Error("to explain a model, name one of its nodes with --node",
                "`pt2c check MODEL --format json` gives the nodes of each problem");
  }
  if (looks_like_code(topic)) {
    topic[0] = static_cast<char>(std::toupper(topic[0]));
    return explain_code(topic);
  }
  return explain_operator(topic,
                          arguments.has("--target") ? arguments.all("--target") : check_targets());
}

Exit run_explain(const Arguments& arguments, Console& console) {
  console.out << explanation(arguments, console);
  return Exit::Done;
}

}  // namespace

Command explain_command() {
  return {
      "explain", "Explain a code, an operator, or how a model's node is lowered",
      with_conversion_options({
          {"TOPIC", "CODE|OPERATOR|MODEL", "Without one, list the codes"},
          {"--node", "NAME", "The node of MODEL, by its name in the archive"},
          {"--target", "TARGET", "For a node, the default is " + std::string(all_formats()[0].name),
           Option::Use::Optional, check_targets()},
          program_option(),
      }),
      run_explain};
}

}  // namespace pt2c::cli
