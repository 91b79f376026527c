// Completion scripts for bash, zsh and fish.

#include <fmt/core.h>

#include "base/text.h"
#include "cli/command.h"

namespace pt2c::cli {
namespace {

bool takes_file(const Option& option) {
  return option.choices.empty() && (option.is_positional() || option.value == "FILE");
}

/// The first clause, which fits beside a name in a menu.
std::string_view brief(std::string_view help) {
  return before(before(before(help, ". "), " ("), "; ");
}

/// With a backslash before each of `special`.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

/// Sets `words` to what may come next, and `files` if a file may.
std::string bash_case(const Command& command) {
  std::string values;
  std::string flags = "--help";
  std::string operand = ":";
  for (const Option& option : command.options) {
    const std::string offer =
        takes_file(option) ? "files=1" : fmt::format("words='{}'", join(option.choices, " "));
    if (option.is_positional()) {
      operand = offer;
      continue;
    }
    flags.append(" ").append(option.name());
    if (!option.value.empty())
      values += fmt::format("        {}) {} ;;\n", join(split(option.names, ','), "|"), offer);
  }
  return fmt::format(R"(    {})
      case $previous in
{}        *) if [[ $current == -* ]]; then words='{}'; else {}; fi ;;
      esac ;;
)",
                     command.name, values, flags, operand);
}

std::string bash_script(const std::vector<Command>& commands) {
  return fmt::format(R"script(_pt2c() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words= files=
  # Bash splits --option=value into three words.
  if [[ $current == = ]]; then current=; fi
  if [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  else case ${{COMP_WORDS[1]}} in
{}  esac fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ $files ]]; then compopt -o default; fi
}}
complete -F _pt2c pt2c
)script",
                     join(commands, " ", [](const Command& each) { return each.name; }),
                     join(commands, "", bash_case));
}

std::string zsh_quoted(std::string_view text) { return '"' + escaped(text, "\\\"$`") + '"'; }

/// Its specifications for `_arguments`, each on a line that continues the one before.
std::string zsh_option(const Option& option) {
  std::string action = takes_file(option) ? "_files" : " ";
  if (!option.choices.empty()) action = "(" + join(option.choices, " ") + ")";
  const std::string value =
      option.value.empty() ? "" : fmt::format(":{}:{}", escaped(option.value, ":"), action);
  return join(split(option.names, ','), "", [&](std::string_view name) {
    const std::string flag = fmt::format(
        "{}{}{}[{}]", option.use == Option::Use::Repeated ? "*" : "", name,
        name.starts_with("--") && !value.empty() ? "=" : "", escaped(brief(option.help), "[]"));
    return " \\\n      " + zsh_quoted(option.is_positional() ? value : flag + value);
  });
}

std::string zsh_script(const std::vector<Command>& commands) {
  const auto entry = [](const Command& command) {
    return "      " + zsh_quoted(fmt::format("{}:{}", command.name, command.summary)) + "\n";
  };
  const auto branch = [](const Command& command) {
    return fmt::format("    {}) _arguments --help{} ;;\n", command.name,
                       join(command.options, "", zsh_option));
  };
  return fmt::format(R"(#compdef pt2c

_pt2c() {{
  if ((CURRENT == 2)); then
    local -a subcommands=(
{}      --help --version
    )
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}

# Called if it was loaded from $fpath, and registered if it was sourced.
if [[ $funcstack[1] == _pt2c ]]; then _pt2c "$@"; else compdef _pt2c pt2c; fi
)",
                     join(commands, "", entry), join(commands, "", branch));
}

std::string fish_description(std::string_view help) {
  return " -d '" + escaped(brief(help), "\\'") + "'\n";
}

std::string fish_lines(const Command& command) {
  std::string lines = fmt::format("complete -c pt2c -n __fish_use_subcommand -a {}{}", command.name,
                                  fish_description(command.summary));
  for (const Option& option : command.options) {
    lines += fmt::format("complete -c pt2c -n '__fish_seen_subcommand_from {}'", command.name);
    for (const std::string_view name : split(option.names, ',')) {
      if (option.is_positional()) break;
      lines += name.starts_with("--") ? fmt::format(" -l {}", name.substr(2))
                                      : fmt::format(" -s {}", name.substr(1));
    }
    if (!option.is_positional() && !option.value.empty()) lines += " -r";
    if (!option.value.empty()) lines += takes_file(option) ? " -F" : " -f";
    if (!option.choices.empty()) lines += fmt::format(" -a '{}'", join(option.choices, " "));
    lines += fish_description(option.help);
  }
  return lines;
}

std::string fish_script(const std::vector<Command>& commands) {
  return "complete -c pt2c -f\n"
         "complete -c pt2c -s h -l help\n"
         "complete -c pt2c -n __fish_use_subcommand -l version\n" +
         join(commands, "", fish_lines);
}

Exit run_completion(const Arguments& arguments, Console& console) {
  const std::string shell = arguments.text("SHELL");
  const auto script = shell == "bash" ? bash_script : shell == "zsh" ? zsh_script : fish_script;
  console.out << script(all_commands());
  return Exit::Done;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "Print a shell's completion script",
          {{"SHELL", "SHELL", "", Option::Use::Required, {"bash", "zsh", "fish"}}},
          run_completion};
}

}  // namespace pt2c::cli
