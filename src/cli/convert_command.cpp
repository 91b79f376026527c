#include <fmt/core.h>

#include "base/text.h"
#include "cli/conversion_options.h"

namespace pt2c::cli {
namespace {

WeightStorage storage_named(std::string_view name) {
  if (name == "embed") return WeightStorage::Embed;
  if (name == "external") return WeightStorage::External;
  return name == "link" ? WeightStorage::Link : WeightStorage::Auto;
}

std::string summary_of(const ConvertResult& result) {
  const auto describe = [](const WrittenFile& file) {
    return fmt::format("{} ({})", printable(file.path), format_bytes(file.bytes));
  };
  return fmt::format("wrote {}: {}, opset {}\n", join(result.files, " and ", describe),
                     counted(result.node_count, "node"), result.opset);
}

Exit run_convert(const Arguments& arguments, Console& console) {
  ConvertOptions options = conversion_options(arguments);
  options.weights = storage_named(arguments.text("--weights"));
  const ConvertResult result =
      convert(open_model(arguments, console), arguments.text("--output"), options);
  console.err << to_text(result.diagnostics, console.colour_err);
  if (!result.ok()) return Exit::DoesNotFit;
  console.out << summary_of(result);
  return Exit::Done;
}

}  // namespace

Command convert_command() {
  return {"convert", "Write a model as ONNX",
          with_model_options(with_conversion_options({
              {"-o,--output", "FILE", "OUT.onnx", Option::Use::Required},
              {"--weights",
               "WHERE",
               "auto: in the model's file if they fit in 2 GB; external: in a file beside it; "
               "link: left in the archive, unread and so with their checksums unchecked",
               Option::Use::Optional,
               {"auto", "embed", "external", "link"}},
          })),
          "Examples:\n"
          "  pt2c convert model.pt2 -o model.onnx\n"
          "  pt2c convert llama.pt2 -o llama.onnx --weights link --opset 23",
          run_convert};
}

}  // namespace pt2c::cli
