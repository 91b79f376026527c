#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "api/targets.h"
#include "base/platform/platform.h"
#include "base/text.h"
#include "cli/conversion_options.h"
#include "formats/registry.h"

namespace pt2c::cli {
namespace {

/// Such as `core: not valid Core ATen (2 errors, 1 warning)`.
std::string verdict_of(const CheckResult& result) {
  const auto is_error = [](const Diagnostic& each) { return each.severity == Severity::Error; };
  const size_t errors =
      std::count_if(result.diagnostics.begin(), result.diagnostics.end(), is_error);
  const size_t warnings = result.diagnostics.size() - errors;
  std::vector<std::string> remarks;
  if (errors > 0) remarks.push_back(counted(errors, result.fits ? "denied warning" : "error"));
  if (errors == 0 && !result.fits) remarks.emplace_back("passed by --warn or --ignore");
  if (warnings > 0) remarks.push_back(counted(warnings, "warning"));
  return fmt::format("{}: the model is {}{}{}", result.target, result.fits ? "" : "not ",
                     target_named(result.target).verdict,
                     remarks.empty() ? "" : " (" + join(remarks, ", ") + ")");
}

/// Each once, although several targets may have found it.
std::vector<Diagnostic> distinct_diagnostics(const std::vector<CheckResult>& results) {
  const auto by_cause = [](const Diagnostic* a, const Diagnostic* b) {
    return std::tie(a->code, a->message, a->nodes) < std::tie(b->code, b->message, b->nodes);
  };
  std::set<const Diagnostic*, decltype(by_cause)> earlier(by_cause);
  std::vector<Diagnostic> distinct;
  for (const CheckResult& result : results) {
    for (const Diagnostic& each : result.diagnostics) {
      if (!earlier.contains(&each)) distinct.push_back(each);
    }
    for (const Diagnostic& each : result.diagnostics) earlier.insert(&each);
  }
  return distinct;
}

std::string results_text(const std::vector<CheckResult>& results, bool colour) {
  std::string text = to_text(distinct_diagnostics(results), colour);
  if (!text.empty()) text += "\n";
  for (const CheckResult& result : results) text += verdict_of(result) + "\n";
  return text;
}

std::string overview_text(const std::vector<CheckResult>& overview, const std::string& path) {
  std::string text;
  for (const CheckResult& result : overview) {
    text += verdict_of(result);
    if (!result.diagnostics.empty()) {
      text += fmt::format("; see `pt2c check {} --target {}`", printable(path), result.target);
    }
    text += "\n";
  }
  return text;
}

std::vector<CheckResult> check_each(const Model& model, const std::vector<std::string>& targets,
                                    const CheckOptions& options) {
  std::vector<CheckResult> results;
  for (const std::string& target : targets) {
    const auto is_done = [&](const CheckResult& result) { return result.target == target; };
    if (std::none_of(results.begin(), results.end(), is_done)) {
      results.push_back(check(model, target, options));
    }
  }
  return results;
}

Exit list_kernels(const Arguments& arguments, const CheckOptions& options, Console& console) {
  const std::vector<std::string>& targets = arguments.all("--target");
  const std::string target(format_taking("--kernels").name);
  if (arguments.has("--format") || targets.size() > 1 ||
      arguments.text("--target", target) != target)
    throw Error(
        fmt::format("--list-kernels is for --target {} alone, and has no --format", target));
  const Model model = open_model(arguments, console);
  const CheckResult result = check(model, target, options);
  console.err << to_text(result.diagnostics, console.colour_err);
  const std::optional<RuntimeNeeds> needs = runtime_needs(model, options);
  if (!needs || !result.ok()) return Exit::DoesNotFit;
  console.out << kernel_list(*needs);
  return Exit::Done;
}

Exit run_check(const Arguments& arguments, Console& console) {
  const CheckOptions options{conversion_options(arguments), arguments.has("--strict"),
                             arguments.all("--allow")};
  if (arguments.has("--list-kernels")) return list_kernels(arguments, options, console);
  const Model model = open_model(arguments, console);
  const std::string format = arguments.text("--format", "text");
  const bool has_target = arguments.has("--target");
  std::vector<CheckResult> results = check_each(
      model, has_target ? arguments.all("--target") : std::vector<std::string>{kWellFormed},
      options);
  const bool ok = std::all_of(results.begin(), results.end(), std::mem_fn(&CheckResult::ok));
  std::vector<CheckResult> overview;
  if (!has_target && format != "sarif") overview = check_each(model, check_targets(), options);

  if (format == "sarif") {
    std::error_code unknown;
    console.out << to_sarif(distinct_diagnostics(results), arguments.text("MODEL"),
                            platform::text_of(std::filesystem::current_path(unknown)));
  } else if (format == "json") {
    console.out << to_json(results, overview);
  } else {
    console.out << results_text(results, console.colour_out)
                << overview_text(overview, arguments.text("MODEL"));
  }
  return ok ? Exit::Done : Exit::DoesNotFit;
}

}  // namespace

Command check_command() {
  return {"check", "List every problem between a model and a target",
          with_model_options(with_conversion_options({
              {"--target", "TARGET",
               "What to check for (default: whether the graph is well formed, and a line for each "
               "target)",
               Option::Use::Repeated, check_targets()},
              {"--format", "FORMAT", "", Option::Use::Optional, {"text", "json", "sarif"}},
              list_kernels_option(),
              {"--strict", "", "Make errors of W0108, W0205 and W0208"},
              allow_option(),
          })),
          run_check};
}

}  // namespace pt2c::cli
