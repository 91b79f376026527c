#pragma once

// Commands describe their options as data, so that only one file pays for compiling CLI11.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/cli.h"

namespace pt2c::cli {

struct Option {
  enum class Use : uint8_t { Optional, Required, Repeated, OneOrMore };

  /// Such as `-o,--output`, or `MODEL` for a positional argument.
  std::string_view names;
  /// What stands for its value in the help, such as `FILE`. Empty for a flag.
  std::string_view value;
  std::string help;
  Use use = Use::Optional;
  std::vector<std::string> choices = {};

  bool is_positional() const { return !names.starts_with('-'); }
  /// The last of `names`.
  std::string_view name() const { return names.substr(names.rfind(',') + 1); }
};

/// What the user gave, by each option's last name.
class Arguments {
 public:
  std::vector<std::string>& slot(std::string_view name) { return values_[std::string(name)]; }

  const std::vector<std::string>& all(std::string_view name) const;
  bool has(std::string_view name) const { return !all(name).empty(); }
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  /// Throws an Error if the value is no integer.
  std::optional<int> integer(std::string_view name) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

struct Command {
  std::string_view name;
  std::string summary;
  std::vector<Option> options;
  Exit (*run)(const Arguments&, Console&);
};

Option program_option();
/// Adds the archive, which program in it, and the sizes to fix.
std::vector<Option> with_model_options(std::vector<Option> others);
Model open_model(const Arguments& arguments, const Console& console);
Model open_model(const std::string& path, const Arguments& arguments, const Console& console);

/// In the order of the help.
std::vector<Command> all_commands();

Command check_command();
Command completion_command();
Command convert_command();
Command explain_command();
Command inspect_command();
Command manual_command();
Command ops_command();
Command partition_command();
Command report_command();
Command run_command();
Command export_command();
Command verify_command();

}  // namespace pt2c::cli
