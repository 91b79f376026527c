#include "cli/interface_options.h"

#include <fmt/core.h>

#include "base/text.h"

namespace pt2c::cli {
namespace {

std::map<std::string, std::string> assignments(const Arguments& arguments,
                                               std::string_view option) {
  std::map<std::string, std::string> values;
  for (const std::string& each : arguments.all(option)) {
    if (!contains(each, "="))
      throw Error(fmt::format("{} takes two parts joined by =, not `{}`", option, each));
    const auto [entry, is_new] = values.emplace(before(each, "="), after(each, "="));
    if (!is_new) throw Error(fmt::format("{} names {} twice", option, entry->first));
  }
  return values;
}

}  // namespace

Option fix_dim_option() {
  return {"--fix-dim", "DIM=N", "Fix a dynamic dimension, INPUT:AXIS or a symbol, to the size N",
          Option::Use::Repeated};
}

std::vector<Option> with_renaming_options(std::vector<Option> others) {
  others.insert(others.end(),
                {
                    {"--rename-input", "OLD=NEW", "OLD is a name, or a position from 0",
                     Option::Use::Repeated},
                    {"--rename-output", "OLD=NEW", "OLD is a name, or a position from 0",
                     Option::Use::Repeated},
                    {"--rename-dim", "DIM=NEW", "Dimensions with one name must have equal sizes",
                     Option::Use::Repeated},
                });
  return others;
}

InterfaceChanges interface_changes(const Arguments& arguments) {
  InterfaceChanges changes{assignments(arguments, "--rename-input"),
                           assignments(arguments, "--rename-output"),
                           assignments(arguments, "--rename-dim")};
  for (const auto& [dimension, text] : assignments(arguments, "--fix-dim")) {
    const std::optional<int64_t> size = parse_integer(text);
    if (!size) throw Error(fmt::format("--fix-dim takes an integer for a size, not `{}`", text));
    changes.sizes[dimension] = *size;
  }
  return changes;
}

}  // namespace pt2c::cli
