#include "cli/typos.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/nearest.h"
#include "base/text.h"
#include "cli/help.h"

namespace pt2c::cli {
namespace {

std::string bare(std::string_view word) {
  std::string letters(word.substr(std::min(word.find_first_not_of('-'), word.size())));
  for (char& c : letters) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return letters;
}

/// A word that was cut short, or has the wrong case or dashes, is nearer than one with a slip.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known,
                       const std::string& otherwise) {
  const std::string letters = bare(word);
  std::vector<std::string_view> longer;
  for (const std::string_view each : known) {
    if (!letters.empty() && bare(each).starts_with(letters)) longer.push_back(each);
  }
  if (!longer.empty()) return "did you mean " + join(longer, " or ") + "?";
  const std::string nearest = suggest_nearest(word, known);
  return nearest.empty() ? otherwise : nearest;
}

const Option* find_flag(const Command& command, std::string_view flag) {
  for (const Option& option : command.options) {
    const std::vector<std::string_view> names = split(option.names, ',');
    if (std::find(names.begin(), names.end(), flag) != names.end()) return &option;
  }
  return nullptr;
}

}  // namespace

const Command& command_named(std::string_view name, const std::vector<Command>& commands) {
  std::vector<std::string_view> known{"--help", "--version"};
  for (const Command& command : commands) {
    if (command.name == name) return command;
    known.push_back(command.name);
  }
  throw Error(
      fmt::format("there is no {} `{}`", name.starts_with('-') ? "option" : "command", name),
      name.ends_with(".pt2") ? fmt::format("a command comes first, as in `pt2c check {}`", name)
                             : suggestion(name, known, "see `pt2c --help`"));
}

void reject_unknown_flags(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string_view> known{"--help"};
  for (const Option& option : command.options) {
    if (!option.is_positional()) known.push_back(option.name());
  }
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    const std::string_view word = words[i];
    if (word.size() < 2 || word[0] != '-') continue;
    // A value may follow at once, as in `--opset=17` and `-oFILE`.
    const std::string_view flag = before(word, "=");
    const Option* option = find_flag(command, word[1] == '-' ? flag : word.substr(0, 2));
    if (option == nullptr) {
      throw Error(fmt::format("`pt2c {}` has no option `{}`", command.name, flag),
                  suggestion(flag, known, see_help(command)));
    }
    if (!option->value.empty() && find_flag(command, word) != nullptr) ++i;
  }
}

void reject_unknown_choices(const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    const std::vector<std::string_view> known(option.choices.begin(), option.choices.end());
    for (const std::string& given : arguments.all(option.name())) {
      if (known.empty() || std::find(known.begin(), known.end(), given) != known.end()) continue;
      throw Error(
          fmt::format("{} takes one of {}, not `{}`", option.name(), join(known, ", "), given),
          suggestion(given, known, ""));
    }
  }
}

}  // namespace pt2c::cli
