#include <fmt/core.h>

#include "api/conversion.h"
#include "api/partition.h"
#include "base/platform/platform.h"
#include "base/text.h"
#include "cli/conversion_options.h"
#include "cli/interface_options.h"
#include "cli/progress_bar.h"

namespace pt2c::cli {
namespace {

std::string delegated_text(const std::optional<DelegatedShare>& share) {
  if (!share) return "";
  if (share->partitions == 0) return fmt::format("nothing runs on {}\n", share->delegate);
  const std::string work =
      share->macs == 0
          ? ""
          : ", with " + share_text(share->delegated_macs, share->macs, "multiply-accumulate");
  return fmt::format("{} runs {}{}\n", share->delegate, counted(share->partitions, "partition"),
                     work);
}

template <typename T>
std::span<const T> first_few(const std::vector<T>& items) {
  return std::span(items).first(std::min<size_t>(items.size(), 5));
}

std::string calibration_text(const Calibration& calibration) {
  std::string text = fmt::format("calibrated on {} of {}; the loss on {}:\n", calibration.used,
                                 counted(calibration.samples, "sample"),
                                 calibration.held_out > 0 ? counted(calibration.held_out, "other")
                                                          : "those, which flatters it");
  for (const OutputLoss& each : first_few(calibration.outputs)) {
    text += fmt::format("  {}: {:.3g} ({:.1f} dB), cosine {:.5f}", printable(each.name), each.loss,
                        each.signal_to_noise, each.cosine);
    if (each.top1_agreement) {
      text += fmt::format(", top-1 agreement {:.1f}%, KL divergence {:.3g}",
                          100 * *each.top1_agreement, each.kl_divergence.value_or(0));
    }
    text += "\n";
  }
  return text;
}

std::string float_layers_text(const std::vector<FloatLayer>& layers) {
  std::map<std::string_view, std::vector<FloatLayer>> by_reason;
  for (const FloatLayer& each : layers) by_reason[each.reason].push_back(each);
  std::string text;
  for (const auto& [reason, alike] : by_reason) {
    uint64_t bytes = 0;
    for (const FloatLayer& each : alike) bytes += each.bytes;
    text += fmt::format("left in float, as {}: {}{} ({})\n", reason, printable(alike[0].name),
                        alike.size() > 1 ? fmt::format(" and {} more", alike.size() - 1) : "",
                        format_bytes(bytes));
  }
  return text;
}

std::string quantized_text(const std::optional<QuantizedWeights>& weights) {
  if (!weights) return "";
  std::string text =
      weights->losses.empty()
          ? "no weight was quantised\n"
          : fmt::format("quantised {} from {} to {}; the largest errors, as a share of the {}:\n",
                        counted(weights->losses.size(), "weight"),
                        format_bytes(weights->bytes_before), format_bytes(weights->bytes_after),
                        weights->calibration ? "layer's result" : "weight");
  for (const WeightLoss& each : first_few(weights->losses))
    text += fmt::format("  {:6.2f}%  {:2} bits  {}\n", 100 * each.error, each.bits,
                        printable(each.name));
  return text + float_layers_text(weights->left_in_float) +
         (weights->calibration ? calibration_text(*weights->calibration) : "");
}

/// Several archives are named after their files. A file that exists is no NAME=PATH.
std::vector<NamedModel> open_methods(const Arguments& arguments, const Console& console) {
  const std::vector<std::string>& given = arguments.all("MODEL");
  std::vector<NamedModel> methods;
  for (const std::string& text : given) {
    std::error_code unreadable;
    const bool is_named = contains(text, "=") && !contains(before(text, "="), "/") &&
                          !std::filesystem::exists(platform::path_of(text), unreadable);
    const std::string stem =
        given.size() > 1 ? platform::text_of(platform::path_of(text).stem()) : "";
    methods.push_back(
        {is_named ? std::string(before(text, "=")) : stem,
         open_model(is_named ? std::string(after(text, "=")) : text, arguments, console)});
  }
  return methods;
}

std::vector<Option> with_several_models(std::vector<Option> options) {
  options[0].help =
      "An archive from torch.export.save. In a format with methods, several give one each; "
      "NAME=PATH names it";
  options[0].use = Option::Use::OneOrMore;
  return options;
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
  return fmt::format("wrote {}: {}{}\n", join(result.files, " and ", describe),
                     counted(result.node_count, "node"),
                     result.opset != 0 ? fmt::format(", opset {}", result.opset) : "");
}

ConvertResult convert_with_bar(const Arguments& arguments, const ConvertOptions& options,
                               const Console& console) {
  std::optional<ProgressBar> bar;
  if (console.err_is_terminal) bar.emplace(console.err);
  return convert(open_methods(arguments, console), arguments.text("--output"), options);
}

Exit run_convert(const Arguments& arguments, Console& console) {
  const ConvertOptions options = conversion_options(arguments);
  const bool lists_kernels = arguments.has("--list-kernels");
  const Format& format = format_for_file(arguments.text("--output"));
  if (lists_kernels && !format.takes("--kernels"))
    throw Error(fmt::format("--list-kernels is for {}", format_taking("--kernels").noun));
  for (const Option& option : with_renaming_options({})) {
    if (!format.has_names && arguments.has(option.names)) {
      throw Error(fmt::format("{} is for {}: {} has no names", option.names, all_formats()[0].noun,
                              format.noun));
    }
  }
  const ConvertResult result = convert_with_bar(arguments, options, console);
  console.err << to_text(result.diagnostics, console.colour_err);
  if (!result.ok()) return Exit::DoesNotFit;
  (lists_kernels ? console.err : console.out)
      << summary_of(result)
      << fmt::format("it runs in {} {} and later\n", result.oldest_runtime.name,
                     result.oldest_runtime.version)
      << delegated_text(result.delegated) << quantized_text(result.quantized);
  if (lists_kernels && result.needs) console.out << kernel_list(*result.needs);
  return Exit::Done;
}

}  // namespace

Command convert_command() {
  return {"convert", "Write a model as " + extensions(),
          with_several_models(with_model_options(with_conversion_options(with_renaming_options({
              {"-o,--output", "FILE", "Its extension names the format", Option::Use::Required},
              {"--checkpoint", "PATH",
               "For weights that were on the meta device at export: a .safetensors file, the index "
               "of several, or their folder"},
              list_kernels_option(),
          })))),
          run_convert};
}

}  // namespace pt2c::cli
