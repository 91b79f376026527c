// `verify` needs PyTorch, so the Python package does the work: see python/pt2c/_verify.

#include "base/file.h"
#include "base/platform/platform.h"
#include "base/text.h"
#include "cli/command.h"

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

Words handed_over(const std::string& python, const Arguments& arguments) {
  Words words =
      python_command(python, "import runpy; runpy.run_module('pt2c._verify', run_name='__main__')");
  Words positional{"--"};
  for (const Option& option : verify_command().options) {
    for (const std::string& value : arguments.all(option.name())) {
      if (option.is_positional()) {
        positional.push_back(value);
      } else if (option.value.empty()) {
        words.emplace_back(option.name());
      } else {
        words.push_back(std::string(option.name()) + "=" + value);
      }
    }
  }
  words.insert(words.end(), positional.begin(), positional.end());
  return words;
}

Exit run_verify(const Arguments& arguments, Console& /*console*/) {
  const Words pythons = pythons_to_try();
  for (const std::string& python : pythons) {
    if (platform::succeeds(python_command(python, "import pt2c._verify")))
      platform::hand_over(handed_over(python, arguments));
  }
  throw Error("verify needs pt2c's Python package, which is not in " + join(pythons, " or "),
              "run `pip install 'pt2c[verify]'`, or set PT2C_PYTHON to a Python that has it");
}

}  // namespace

Command verify_command() {
  return {"verify", "Compare a converted model, in its runtime, with the original in PyTorch",
          with_model_options({
              {"OUT", "FILE", "The file that was made from MODEL", Option::Use::Required},
              {"--inputs", "FILE",
               "In place of the archive's example inputs: an .npz file, or one from torch.save",
               Option::Use::Repeated},
              {"--tolerance", "SHARE",
               "The error allowed, as a share of an output's largest magnitude (default: 1e-3; "
               "2e-2 with float16, 5e-2 with bfloat16)"},
              {"--max-loss", "X",
               "For a quantised model: the error allowed, as a share of an output's standard "
               "deviation (default: 0.5; 0.15 if PyTorch runs it quantised too)"},
              {"--import", "MODULE", "Import this first, for custom operators or types",
               Option::Use::Repeated},
              {"--method", "NAME", "Which of OUT's methods was made from MODEL (default: forward)"},
              {"--on",
               "DEVICE",
               "Run it on this device, in float16 where that computes so, and tell what stayed on "
               "the CPU",
               Option::Use::Optional,
               {"gpu", "npu"}},
              {"--trust", "", "Have PyTorch load the archive as it is, which can run code from it"},
          }),
          run_verify};
}

}  // namespace pt2c::cli
