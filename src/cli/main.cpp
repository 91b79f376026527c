#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/cli.h"

namespace {

bool wants_colour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(descriptor) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // The write fails instead, and says why.
  pt2c::cli::Console console{std::cout, std::cerr, wants_colour(STDOUT_FILENO),
                             wants_colour(STDERR_FILENO)};
  console.err_is_terminal = isatty(STDERR_FILENO) != 0;
  // The model is held until the process ends, which is quicker than freeing it piece by piece.
  std::vector<pt2c::Model> held;
  console.open = [&](const std::string& path, const std::string& program) {
    return held.emplace_back(pt2c::Model::open(path, program));
  };
  std::exit(static_cast<int>(pt2c::cli::run({argv + 1, argv + argc}, console)));
}
