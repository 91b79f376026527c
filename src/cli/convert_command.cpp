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
  if (result.needs) {
    return fmt::format("wrote {}: {}, an arena of {} bytes (lower bound {})\n",
                       join(result.files, " and ", describe),
                       counted(result.node_count, "instruction"), result.needs->arena_bytes,
                       result.needs->arena_lower_bound);
  }
  return fmt::format("wrote {}: {}, opset {}\n", join(result.files, " and ", describe),
                     counted(result.node_count, "node"), result.opset);
}

Exit run_convert(const Arguments& arguments, Console& console) {
  ConvertOptions options = conversion_options(arguments);
  options.weights = storage_named(arguments.text("--weights"));
  const bool lists_kernels = arguments.has("--list-kernels");
  if (lists_kernels && !arguments.text("--output").ends_with(".pte"))
    throw Error("--list-kernels is for a .pte file");
  const ConvertResult result =
      convert(open_model(arguments, console), arguments.text("--output"), options);
  console.err << to_text(result.diagnostics, console.colour_err);
  if (!result.ok()) return Exit::DoesNotFit;
  (lists_kernels ? console.err : console.out) << summary_of(result);
  if (lists_kernels && result.needs) console.out << kernel_list(*result.needs);
  return Exit::Done;
}

}  // namespace

Command convert_command() {
  return {"convert", "Write a model as ONNX or as an ExecuTorch program",
          with_model_options(with_conversion_options({
              {"-o,--output", "FILE", "OUT.onnx or OUT.pte", Option::Use::Required},
              list_kernels_option(),
              {"--weights",
               "WHERE",
               "auto: in the model's file unless ONNX's 2 GB are too few; external: in a file "
               "beside it; "
               "link: left in the archive, unread and so with their checksums unchecked",
               Option::Use::Optional,
               {"auto", "embed", "external", "link"}},
          })),
          "Examples:\n"
          "  pt2c convert model.pt2 -o model.onnx\n"
          "  pt2c convert llama.pt2 -o llama.onnx --weights link --opset 23\n"
          "  pt2c convert model.pt2 -o model.pte --max-dim tokens:1=512",
          run_convert};
}

}  // namespace pt2c::cli
