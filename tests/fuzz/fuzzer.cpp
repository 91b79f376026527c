#include "fuzzer.h"

#include "archive/zip.h"
#include "ir/text_form.h"
#include "pt2/importer.h"
#include "pt2c/check.h"

namespace pt2c {
namespace {

Weights sample_weights() {
  const auto file = std::make_shared<InputFile>("tests/archives/torch-2.14.1.pt2");
  Entries entries = zip_entries(file);
  return open_package(entries, file->path(), "").read_weights();
}

/// Read at start-up, so that a wrong working directory is not taken for a malformed input.
const Weights kSampleWeights = sample_weights();

}  // namespace

Model model_from_json(std::string_view json) {
  const Package package{std::make_shared<Storage>(std::string(json)),
                        [] { return kSampleWeights; }};
  return Model(std::make_shared<Program>(import_package(package)));
}

Model model_from_ir_text(std::string_view text) {
  return Model(std::make_shared<Program>(parse_program(text)));
}

void describe(const Model& model) {
  model.summary();
  model.graph_text();
  for (const char* dialect : {"aten", "core", "edge"}) to_json({check(model, dialect)});
}

void read_elements(const Weights& weights) {
  constexpr uint64_t kMostBytes = 1 << 16;
  for (const auto& [name, weight] : weights) {
    if (weight.byte_size() <= kMostBytes) weight.bytes();
  }
}

}  // namespace pt2c

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    pt2c::fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const pt2c::Error&) {
    // Refusing with a reason is the right answer to most inputs.
  }
  return 0;
}
