#include "cli/command.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/interface_options.h"

namespace pt2c::cli {

const std::vector<std::string>& Arguments::all(std::string_view name) const {
  static const std::vector<std::string> kNone;
  const auto found = values_.find(name);
  return found == values_.end() ? kNone : found->second;
}

std::string Arguments::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? all(name).back() : std::string(otherwise);
}

std::optional<int> Arguments::integer(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  const std::optional<int64_t> value = parse_integer(text(name));
  if (!value || *value != static_cast<int>(*value)) {
    throw Error(fmt::format("{} takes an integer, not `{}`", name, text(name)));
  }
  return static_cast<int>(*value);
}

Option program_option() {
  return {"--program", "NAME", "Which program, if the archive holds several"};
}

std::vector<Option> with_model_options(std::vector<Option> others) {
  others.insert(others.begin(),
                {"MODEL", "FILE", "An archive from torch.export.save", Option::Use::Required});
  others.push_back(fix_dim_option());
  others.push_back(program_option());
  return others;
}

Model open_model(const std::string& path, const Arguments& arguments, const Console& console) {
  const InterfaceChanges changes = interface_changes(arguments);
  return with_interface(
      console.open(path, arguments.text("--program"), arguments.text("--checkpoint")), changes);
}

Model open_model(const Arguments& arguments, const Console& console) {
  return open_model(arguments.text("MODEL"), arguments, console);
}

}  // namespace pt2c::cli
