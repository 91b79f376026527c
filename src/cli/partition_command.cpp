#include <algorithm>
#include "cli/command.h"
#include "cli/conversion_options.h"
#include "formats/registry.h"
#include "pt2c/partition.h"

namespace pt2c::cli {
namespace {

std::vector<std::string> targets() {
  std::vector<std::string> names = partition_targets();
  for (const Format& format : all_formats()) {
    if (std::ranges::any_of(format.devices, [](const Device& each) { return !each.kind.empty(); }))
      names.emplace_back(format.name);
  }
  return names;
}

Exit run_partition(const Arguments& arguments, Console& console) {
  const PartitionResult result =
      partition(open_model(arguments, console), arguments.text("--target"),
                {arguments.all("--exclude"), conversion_options(arguments)});
  console.out << (arguments.text("--format") == "json" ? to_json(result)
                                                       : to_text(result, console.colour_out));
  return result.ok() ? Exit::Done : Exit::DoesNotFit;
}

}  // namespace

Command partition_command() {
  return {"partition", "Show which nodes would run on a delegate or an NPU, and why not the others",
          with_model_options(with_lowering_options({
              {"--target", "TARGET", "The delegate or the device; or a format, with --device",
               Option::Use::Required, targets()},
              {"--exclude", "NAME", "Keep this node on the CPU", Option::Use::Repeated},
              {"--format", "FORMAT", "", Option::Use::Optional, {"text", "json"}},
          })),
          run_partition};
}

}  // namespace pt2c::cli
