// Runs a file test: a program in the IR's text form, in which each line `# run: ARGUMENTS` is a
// pt2c command with MODEL standing for that program. The lines `#> ...` after it hold what it
// prints. With PT2C_UPDATE=1 in the environment, those lines are rewritten instead of compared.
//
// What the text form cannot hold, such as an undefined value, is written as an archive's own JSON.

#include <cstdlib>
#include <iostream>
#include <sstream>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "ir/text_form.h"
#include "pt2/importer.h"

namespace {

using namespace pt2c;

constexpr std::string_view kRun = "# run: ";
constexpr std::string_view kExpected = "#>";

Program read_program(std::string_view text) {
  if (!contains(text, "\n{")) return parse_program(text);
  const auto unless_comment = [](std::string_view line) {
    return line.starts_with('#') ? "" : line;
  };
  return import_package(
      {std::make_shared<Storage>(join(split(text, '\n'), "\n", unless_comment)), {}});
}

std::string transcript(std::string_view command, std::string_view program) {
  std::ostringstream printed;
  cli::Console console{printed, printed};
  console.open = [&](const std::string&, const std::string&, const std::string&) {
    return Model(std::make_shared<Program>(read_program(program)));
  };
  const std::vector<std::string_view> words = split(command, ' ');
  const cli::Exit exit = cli::run({words.begin(), words.end()}, console);
  printed << "exit " << static_cast<int>(exit);
  const std::string text = printed.str();
  return join(split(text, '\n'), "", [](std::string_view line) {
    return std::string(kExpected) + (line.empty() ? "" : " ") + std::string(line) + "\n";
  });
}

std::string with_fresh_output(std::string_view text) {
  std::string fresh;
  for (const std::string_view line : split(trim(text), '\n')) {
    if (!line.starts_with(kExpected)) fresh.append(line).append("\n");
    if (line.starts_with(kRun)) fresh += transcript(line.substr(kRun.size()), text);
  }
  return fresh;
}

bool passes(const std::string& path) {
  const std::string text = InputFile(path).contents();
  const std::string fresh = with_fresh_output(text);
  if (!contains(text, kRun)) {
    std::cerr << path << " has no `" << kRun << "` line\n";
    return false;
  }
  if (fresh == text) return true;
  if (std::getenv("PT2C_UPDATE") != nullptr) {
    write_whole_file(path, as_bytes(fresh));
    return true;
  }
  std::cerr << path << " now gives this; PT2C_UPDATE=1 accepts it:\n\n" << fresh;
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  bool all_pass = argc > 1;
  for (const std::string& path : std::vector<std::string>(argv + 1, argv + argc))
    all_pass = passes(path) && all_pass;
  return all_pass ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return EXIT_FAILURE;
}
