// Both back ends, down to the written file. The input is a graph's JSON or IR text, since a changed
// archive would stop at its checksums.

#include "pt2c/convert.h"

#include <unistd.h>

#include <filesystem>

#include "fuzzer.h"

namespace pt2c {
namespace {

void convert_and_remove(const Model& model, const std::string& extension,
                        const ConvertOptions& options) {
  const std::filesystem::path output = std::filesystem::temp_directory_path() /
                                       ("pt2c-fuzz-" + std::to_string(getpid()) + extension);
  const ConvertResult result = convert(model, output, options);
  to_text(result.diagnostics, false);
  for (const WrittenFile& file : result.files) std::filesystem::remove(file.path);
}

}  // namespace

void fuzz(std::string_view input) {
  const Model model = input.starts_with('{') ? model_from_json(input) : model_from_ir_text(input);
  // The options follow from the input, so that a finding can be replayed.
  const std::optional<int> opsets[] = {std::nullopt, std::nullopt, 13, 17, 23};
  const WeightStorage weights =
      input.size() % 7 == 0 ? WeightStorage::External : WeightStorage::Auto;
  convert_and_remove(model, ".onnx", {opsets[input.size() % std::size(opsets)], weights});
  convert_and_remove(model, ".pte", {std::nullopt, weights});
}

}  // namespace pt2c
