// `verify` needs PyTorch, so the Python package does the work: see python/pt2c/_verify.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"

namespace pt2c::cli {
namespace {

using Words = std::vector<std::string>;

/// With -P, no file in the current folder can stand in for a module.
Words python_command(const std::string& python, const Words& arguments) {
  Words words{python, "-P"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

std::vector<char*> as_argv(Words& words) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

bool has_package(const std::string& python) {
  Words words = python_command(python, {"-c", "import pt2c._verify"});
  posix_spawn_file_actions_t silence;
  posix_spawn_file_actions_init(&silence);
  posix_spawn_file_actions_addopen(&silence, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, python.c_str(), &silence, nullptr, as_argv(words).data(), environ);
  posix_spawn_file_actions_destroy(&silence);
  int status = 0;
  return failure == 0 && waitpid(child, &status, 0) == child && status == 0;
}

/// A wheel puts the program beside the Python of its environment.
Words pythons_to_try() {
  const char* chosen = std::getenv("PT2C_PYTHON");
  if (chosen != nullptr && *chosen != '\0') return {chosen};
  std::error_code unknown;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  if (unknown) return {"python3"};
  return {program.parent_path() / "python3", "python3"};
}

Words handed_over(const Arguments& arguments) {
  Words words{"-m", "pt2c._verify"};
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
    if (!has_package(python)) continue;
    Words words = python_command(python, handed_over(arguments));
    execvp(python.c_str(), as_argv(words).data());
    throw_system_error("run", python);
  }
  throw Error("verify needs pt2c's Python package, which is not in " + join(pythons, " or "),
              "run `pip install 'pt2c[verify]'`, or `pip install '.[verify]'` in pt2c's source "
              "folder; or set PT2C_PYTHON to a Python that has it");
}

}  // namespace

Command verify_command() {
  return {"verify", "Compare a converted model, in its runtime, with the original in PyTorch",
          with_model_options({
              {"OUT", "FILE", "The .onnx, .pte or .tflite file that was made from MODEL",
               Option::Use::Required},
              {"--inputs", "FILE",
               "In place of the archive's example inputs: an .npz file, or one from torch.save",
               Option::Use::Repeated},
              {"--tolerance", "SHARE",
               "The error allowed, as a share of an output's largest magnitude (default: 1e-3; "
               "2e-2 with float16, 5e-2 with bfloat16)"},
              {"--import", "MODULE", "Import this first, for custom operators or types",
               Option::Use::Repeated},
              {"--method", "NAME", "Which of OUT's methods was made from MODEL (default: forward)"},
              {"--trust", "", "Have PyTorch load the archive as it is, which can run code from it"},
          }),
          "Without --trust, an archive from which PyTorch could run code is refused.\n"
          "This command needs pt2c's Python package with its `verify` extra.\n"
          "\n"
          "Examples:\n"
          "  pt2c verify model.pt2 model.onnx\n"
          "  pt2c verify model.pt2 model.pte --inputs batch.npz",
          run_verify};
}

}  // namespace pt2c::cli
