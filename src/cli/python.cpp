#include "cli/python.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/platform/platform.h"
#include "base/text.h"

namespace pt2c::cli {
namespace {

using Words = std::vector<std::string>;

/// No file in the current folder can stand in for a module.
Words python_command(const std::string& python, const std::string& statement) {
  return {python, "-c", "import sys; sys.path = list(filter(None, sys.path)); " + statement};
}

/// A wheel puts the program beside the Python of its environment.
Words pythons_to_try() {
  if (const std::string chosen = platform::environment("PT2C_PYTHON"); !chosen.empty())
    return {chosen};
  const std::string name = platform::kIsWindows ? "python.exe" : "python3";
  const std::string program = platform::own_program();
  return program.empty() ? Words{name} : Words{folder_of(program) + name, name};
}

Words words_of(const Command& command, const Arguments& arguments) {
  Words words;
  Words positional{"--"};
  for (const Option& option : command.options) {
    for (const std::string& value : arguments.all(option.name())) {
      if (option.is_positional()) {
        positional.push_back(value);
      } else {
        words.push_back(std::string(option.name()) + (option.value.empty() ? "" : "=" + value));
      }
    }
  }
  words.insert(words.end(), positional.begin(), positional.end());
  return words;
}

}  // namespace

void hand_over_to_python(std::string_view module, std::string_view extra, const Command& command,
                         const Arguments& arguments, const Words& first) {
  const Words pythons = pythons_to_try();
  for (const std::string& python : pythons) {
    if (!platform::succeeds(python_command(python, fmt::format("import {}", module)))) continue;
    Words words = python_command(
        python, fmt::format("import runpy; runpy.run_module('{}', run_name='__main__')", module));
    for (const Words& more : {first, words_of(command, arguments)})
      words.insert(words.end(), more.begin(), more.end());
    platform::hand_over(words);
  }
  throw Error(
      fmt::format("{} needs pt2c's Python package, which is not in {}", command.name,
                  join(pythons, " or ")),
      fmt::format("run `pip install 'pt2c[{}]'`, or set PT2C_PYTHON to a Python that has it",
                  extra));
}

}  // namespace pt2c::cli
