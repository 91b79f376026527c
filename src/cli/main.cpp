#include <cstdlib>
#include <iostream>

#include "base/platform/platform.h"
#include "cli/cli.h"

#ifdef PT2C_USE_MIMALLOC
#include <mimalloc-new-delete.h>
#endif

int main(int argc, char** argv) {
  using pt2c::platform::is_terminal;
  using pt2c::platform::Stream;
  const std::vector<std::string> arguments = pt2c::platform::start_command(argc, argv);
  const bool may_colour = pt2c::platform::environment("NO_COLOR").empty();
  pt2c::cli::Console console{std::cout, std::cerr, may_colour && is_terminal(Stream::Out),
                             may_colour && is_terminal(Stream::Err)};
  console.err_is_terminal = is_terminal(Stream::Err);
  // The model is held until the process ends, which is quicker than freeing it piece by piece.
  std::vector<pt2c::Model> held;
  console.open = [&](const std::string& path, const std::string& program,
                     const std::string& checkpoint) {
    return held.emplace_back(pt2c::Model::open(path, program, checkpoint));
  };
  std::exit(static_cast<int>(pt2c::cli::run(arguments, console)));
}
