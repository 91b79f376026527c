#include "cli/conversion_options.h"

#include <fmt/core.h>

#include "api/conversion.h"
#include "base/file.h"
#include "base/text.h"

namespace pt2c::cli {
namespace {

std::vector<std::string> codes_of(const Arguments& arguments, std::string_view option) {
  std::vector<std::string> codes;
  for (const std::string& list : arguments.all(option)) {
    for (const std::string_view code : split(list, ',')) codes.emplace_back(trim(code));
  }
  return codes;
}

DimensionLimit limit_from(std::string_view text) {
  const std::optional<int64_t> largest = parse_integer(after(text, "="));
  if (!largest) {
    throw Error(fmt::format("--max-dim takes INPUT:AXIS=N or SYMBOL=N, not `{}`", printable(text)));
  }
  return {std::string(before(text, "=")), *largest};
}

std::vector<std::string> kernels_in(const std::string& path) {
  return backend_taking(kKernels.option).parse_kernels(InputFile(path).contents(), path);
}

std::map<std::string, std::string> custom_ops(const Arguments& arguments) {
  std::map<std::string, std::string> targets;
  for (const std::string& mapping : arguments.all("--custom-op")) {
    // The last one, since a schema has more in its defaults.
    const size_t sign = mapping.rfind('=');
    const auto [entry, is_new] = targets.emplace(
        mapping.substr(0, sign), sign == std::string::npos ? "" : mapping.substr(sign + 1));
    if (!is_new) throw Error("--custom-op maps " + entry->first + " twice");
  }
  return targets;
}

std::vector<std::string> delegate_names() {
  std::vector<std::string> names;
  for (const DelegateBackend& each : backend_taking(kDelegateName.option).delegates) {
    names.emplace_back(each.name);
  }
  names.emplace_back("none");
  return names;
}

std::vector<std::string> runtime_names() {
  std::vector<std::string> names;
  for (const Backend& each : all_backends()) {
    if (!each.runtime.empty()) names.emplace_back(each.runtime);
  }
  return names;
}

std::map<std::string, std::string> constants(const Arguments& arguments) {
  std::map<std::string, std::string> values;
  for (const std::string& text : arguments.all("--constant")) {
    if (before(text, "=").empty() || !contains(text, "="))
      throw Error(fmt::format("--constant takes NAME=VALUE, not `{}`", text));
    if (!values.emplace(before(text, "="), after(text, "=")).second)
      throw Error(fmt::format("--constant gives {} twice", before(text, "=")));
  }
  return values;
}

}  // namespace

std::vector<Option> with_conversion_options(std::vector<Option> others) {
  others.insert(
      others.end(),
      {
          {"--opset", "N",
           "For ONNX, from 13 to 23 (default: 20, or the lowest higher one that the model needs)"},
          {"--max-dim", "DIM=N",
           "For ExecuTorch: plan memory for at most N along DIM, which is INPUT:AXIS or a symbol",
           Option::Use::Repeated},
          {"--delegate", "NAME",
           "For ExecuTorch: what runs the operators that it has fast kernels for (default: "
           "xnnpack, or none with --kernels)",
           Option::Use::Optional, delegate_names()},
          {"--kernels", "FILE", "For ExecuTorch: call only the kernels that this file names"},
          {"--custom-op", "ns::op=domain::Op",
           "For ONNX, write an operator as this node: its tensors become inputs, and its other "
           "arguments attributes. It must not write to its arguments. Its schema may follow ns::op",
           Option::Use::Repeated},
          {"--quantize",
           "TYPE",
           "Store the weights of linear layers and embeddings in this type",
           Option::Use::Optional,
           {"float16", "int8", "int4"}},
          {"--group-size", "N", "How many int8 or int4 weights share a scale (default: 32)"},
          {"--keep", "PATTERN",
           "Leave these modules in floating point, such as lm_head or 'layers.*.mlp'",
           Option::Use::Repeated},
          {"--runtime", "NAME", "Allow this runtime's own operators for language models",
           Option::Use::Optional, runtime_names()},
          {"--genai", "",
           "For ONNX, use the names of ONNX Runtime GenAI, and write its genai_config.json"},
          {"--constant", "NAME=VALUE",
           "Add a constant method to a .pte or a .tflite, or an entry such as eos_token_id for "
           "--genai",
           Option::Use::Repeated},
          {"--channels-last", "NAME", "For LiteRT, put the channels of this input or output last",
           Option::Use::Repeated},
          {"--integer-io", "",
           "For LiteRT, take and give a quantised model's codes instead of floats"},
          {"--share-state", "",
           "The methods of a .pte or a .tflite share their mutated buffers by name"},
          {"--int4-packing", "CPU",
           "Where PyTorch packed the weights of _weight_int4pack_mm_for_cpu: avx512, avx2 or "
           "default"},
          {"--no-checks", "",
           "Leave out the run-time checks of sizes, assertions and NaN: a call that would fail one "
           "may give a wrong result"},
          {"--signed-weights", "",
           "For ONNX, keep int8 codes signed. ONNX Runtime then saturates on x86 without VNNI"},
          {"--narrow-float64", "",
           "Compute float64 in float32 where the target cannot do better, instead of refusing"},
          {"--deny", "CODES", "Make errors of these, such as W0401,W0402", Option::Use::Repeated},
          {"--warn", "CODES", "Make warnings of these", Option::Use::Repeated},
          {"--ignore", "CODES", "Leave these out", Option::Use::Repeated},
      });
  return others;
}

ConvertOptions conversion_options(const Arguments& arguments) {
  ConvertOptions options;
  options.opset = arguments.integer("--opset");
  options.custom_ops = custom_ops(arguments);
  options.checks = !arguments.has("--no-checks");
  options.signed_weights = arguments.has("--signed-weights");
  options.channels_last = arguments.all("--channels-last");
  options.integer_io = arguments.has("--integer-io");
  options.share_state = arguments.has("--share-state");
  if (arguments.has("--int4-packing")) options.int4_packing = arguments.text("--int4-packing");
  options.narrow_float64 = arguments.has("--narrow-float64");
  options.levels = {codes_of(arguments, "--deny"), codes_of(arguments, "--warn"),
                    codes_of(arguments, "--ignore")};
  for (const std::string& limit : arguments.all("--max-dim"))
    options.max_dims.push_back(limit_from(limit));
  if (arguments.has("--kernels")) options.kernels = kernels_in(arguments.text("--kernels"));
  if (arguments.has("--delegate")) options.delegate = arguments.text("--delegate");
  if (arguments.has("--quantize"))
    options.quantize = weight_type_named(arguments.text("--quantize"));
  options.group_size = arguments.integer("--group-size");
  options.keep = arguments.all("--keep");
  if (arguments.has("--runtime")) options.runtime = arguments.text("--runtime");
  options.genai = arguments.has("--genai");
  options.constants = constants(arguments);
  return options;
}

Option allow_option() {
  return {"--allow", "OP", "Let aten, core and edge accept this operator", Option::Use::Repeated};
}

Option list_kernels_option() {
  return {"--list-kernels", "",
          "For ExecuTorch: print only the kernels that the model needs, for a selective build"};
}

std::string kernel_list(const RuntimeNeeds& needs) { return join(needs.kernels, ",") + "\n"; }

}  // namespace pt2c::cli
