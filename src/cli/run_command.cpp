#include <fmt/core.h>

#include "api/run.h"
#include "base/element.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/progress_bar.h"
#include "ir/type.h"

namespace pt2c::cli {
namespace {

std::string line_for(const NamedTensor& tensor) {
  constexpr size_t kShown = 6;
  const DType dtype = dtype_named(tensor.dtype).value();
  const auto width = static_cast<size_t>(info(dtype).bytes);
  const size_t count = tensor.bytes.size() / width;
  std::vector<std::string> items;
  for (size_t i = 0; i < std::min(count, kShown); ++i) {
    const Element x = load_element(dtype, &as_bytes(tensor.bytes)[i * width]);
    items.push_back(x.is_real ? fmt::format("{:.6g}", x.real) : std::to_string(x.integer));
  }
  if (count > kShown) items.emplace_back("...");
  return fmt::format("{}: {} = [{}]\n", printable(tensor.name),
                     to_string(Type{dtype, to_shape(tensor.sizes)}), join(items, ", "));
}

RunResult run_with_bar(const Arguments& arguments, const Console& console) {
  std::optional<ProgressBar> bar;
  if (console.err_is_terminal) bar.emplace(console.err);
  const Model model = open_model(arguments, console);
  const std::string path = arguments.text("--inputs");
  return arguments.has("--inputs") ? run_from(path, model, read_tensors(path))
                                   : run_from("the example", model, example_inputs(model));
}

Exit run_model(const Arguments& arguments, Console& console) {
  const RunResult result = run_with_bar(arguments, console);
  console.err << to_text(result.diagnostics, console.colour_err);
  if (!result.diagnostics.empty()) return Exit::DoesNotFit;
  if (arguments.has("--output")) write_tensors(arguments.text("--output"), result.outputs);
  for (const NamedTensor& output : result.outputs) console.out << line_for(output);
  return Exit::Done;
}

}  // namespace

Command run_command() {
  return {
      "run", "Compute a model's outputs, with no PyTorch and no runtime",
      with_model_options({
          {"--inputs", "FILE",
           "A .npz, .npy or .safetensors file with the inputs (default: the archive's example)"},
          {"-o,--output", "FILE", "Write the outputs to this .npz file"},
      }),
      run_model};
}

}  // namespace pt2c::cli
