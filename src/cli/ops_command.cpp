#include <fmt/core.h>

#include "api/explain.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/command.h"

namespace pt2c::cli {
namespace {

std::string operators_json(const std::vector<SupportedOperator>& operators) {
  JsonWriter json;
  json.begin_object().key("operators").begin_array();
  for (const SupportedOperator& each : operators) {
    json.begin_object().key("op").string(each.op).key("targets").begin_object();
    for (const auto& [target, how] : each.support) json.key(target).string(how);
    json.end_object().key("out_variant");
    (each.out_variant.empty() ? json.null() : json.string(each.out_variant)).end_object();
  }
  return json.end_array().end_object().finish();
}

Exit run_ops(const Arguments& arguments, Console& console) {
  const bool has_target = arguments.has("--target");
  const std::vector<SupportedOperator> operators =
      supported_operators(has_target ? arguments.all("--target") : check_targets());
  if (arguments.text("--format") == "json") {
    console.out << operators_json(operators);
    return Exit::Done;
  }
  const auto show = [&](const auto& support) { return has_target ? support.how : support.target; };
  for (const SupportedOperator& each : operators) {
    console.out << fmt::format("{:56} {}\n", each.op, join(each.support, " ", show));
  }
  return Exit::Done;
}

}  // namespace

Command ops_command() {
  return {"ops",
          "List the operators that each target supports",
          {{"--target", "TARGET", "Only this one's, and how it takes each", Option::Use::Optional,
            check_targets()},
           {"--format", "FORMAT", "", Option::Use::Optional, {"text", "json"}}},
          run_ops};
}

}  // namespace pt2c::cli
