#include <fmt/core.h>

#include "base/output_file.h"
#include "base/platform/platform.h"
#include "base/text.h"
#include "cli/conversion_options.h"
#include "pt2c/report.h"

namespace pt2c::cli {
namespace {

void check_output_path(const std::string& output, const std::string& archive) {
  if (!output.ends_with(".html") && !output.ends_with(".htm")) {
    throw Error(fmt::format("the report would be written to {}, which is no HTML file", output),
                "give it the extension .html");
  }
  std::error_code missing;
  if (std::filesystem::equivalent(platform::path_of(archive), platform::path_of(output), missing))
    throw Error(fmt::format("the output {} is the input itself", output));
}

Exit run_report(const Arguments& arguments, Console& console) {
  const std::string archive = arguments.text("MODEL");
  const std::string output = arguments.text("--output");
  check_output_path(output, archive);
  const ReportOptions options{
      .title = std::string(file_name(archive)),
      .targets = arguments.all("--target"),
      .check = {conversion_options(arguments), false, arguments.all("--allow")},
      .partition = {arguments.all("--exclude"), conversion_options(arguments)}};
  const std::string page = report(open_model(arguments, console), options);
  write_whole_file(output, as_bytes(page));
  console.out << fmt::format("wrote {} ({})\n", printable(output), format_bytes(page.size()));
  return Exit::Done;
}

}  // namespace

Command report_command() {
  return {"report", "Write a page with a model's verdicts, graph, weights and memory",
          with_model_options(with_conversion_options({
              {"-o,--output", "FILE", "OUT.html", Option::Use::Required},
              {"--target", "TARGET", "What to check for (default: every target)",
               Option::Use::Repeated, report_targets()},
              allow_option(),
              {"--exclude", "NODE", "For an NPU: keep this node on the CPU", Option::Use::Repeated},
          })),
          run_report};
}

}  // namespace pt2c::cli
