#include "options/table.h"

#include <fmt/core.h>

#include "formats/registry.h"

namespace pt2c {
namespace {

OptionRow::Strings delegate_names() {
  OptionRow::Strings names;
  for (const Format& format : all_formats()) {
    for (const Device& each : format.devices) {
      if (each.is_delegate()) names.emplace_back(each.name);
    }
  }
  names.emplace_back("none");
  return names;
}

OptionRow::Strings runtime_names() {
  OptionRow::Strings names;
  for (const Format& each : all_formats()) {
    if (!each.runtime.empty()) names.emplace_back(each.runtime);
  }
  return names;
}

}  // namespace

std::span<const OptionRow> option_table() {
  using Of = ConvertOptions;
  // clang-format off
  static const OptionRow kRows[] = {
      {"--weights", "WHERE", "weights", &Of::weights,
       "auto: in the model's file unless that would pass the format's limit; external: in a file beside it; "
       "link: left in the archive, unread and so with their checksums unchecked",
       {"auto", "embed", "external", "link"}},
      {"--device", "KIND", "device", &Of::device,
       "Write only what this kind of device runs, with int32 for int64 (default: cpu)",
       {"cpu", "gpu", "npu", "micro"}},
      {"--opset", "N", "opset", &Of::opset,
       "from 13 to 23 (default: 20, or the lowest higher one that the model needs)"},
      {"--max-dim", "DIM=N", "max_dims", &Of::max_dims,
       "plan memory for at most N along DIM, which is INPUT:AXIS or a symbol"},
      {"--delegate", "NAME", "delegate", &Of::delegate,
       "what runs the operators that it has fast kernels for (default: the first, or none with --kernels)", delegate_names()},
      {"--kernels", "FILE", "kernels", &Of::kernels,
       "call only the kernels that this file names"},
      {"--custom-op", "ns::op=domain::Op", "custom_ops", &Of::custom_ops,
       "write an operator as this node: its tensors become inputs, and its other "
       "arguments attributes. It must not write to its arguments. Its schema may follow ns::op"},
      {"--quantize", "TYPE", "quantize", &Of::quantize,
       "Store the weights of linear layers, convolutions and embeddings in this type",
       {"float16", "int8", "int4"}},
      {"--group-size", "N", "group_size", &Of::group_size,
       "How many int8 or int4 weights share a scale (default: 32)"},
      {"--keep", "PATTERN[=TYPE]", "keep", &Of::keep,
       "Leave these modules in floating point, such as lm_head or 'layers.*.mlp', or give them that type"},
      {"--calibrate", "PATH", "calibrate", &Of::calibrate,
       "Quantise against these sample inputs: a .npz, .npy or .safetensors file, or a folder of those or of images"},
      {"--activations", "TYPE", "activations", &Of::activations,
       "Compute the layers in integers, with int8 weights. Needs --calibrate", {"int8", "int16"}},
      {"--max-size", "BYTES", "max_size", &Of::max_size,
       "Choose each layer's type for the least loss within this size, such as 90MB. Needs --calibrate"},
      {"--max-loss", "X", "max_loss", &Of::max_loss,
       "Choose each layer's type for the least size within this loss, such as 0.05. Needs --calibrate"},
      {"--image", "NAME", "image", &Of::image,
       "Take this input as uint8 pixels with the channels last, and normalise them in the model"},
      {"--mean", "R,G,B", "mean", &Of::image_mean,
       "What the model has had subtracted from pixels of 0 to 1 (default: 0)"},
      {"--std", "R,G,B", "std", &Of::image_std,
       "What it has had them divided by after that (default: 1)"},
      {"--runtime", "NAME", "runtime", &Of::runtime,
       "Allow this runtime's own operators for language models", runtime_names()},
      {"--genai", "", "genai", &Of::genai,
       "use the names that GenAI expects, and write its genai_config.json"},
      {"--constant", "NAME=VALUE", "constants", &Of::constants,
       "add a constant method, or an entry such as eos_token_id for --genai"},
      {"--channels-last", "NAME", "channels_last", &Of::channels_last,
       "put the channels of this input or output last"},
      {"--integer-io", "", "integer_io", &Of::integer_io,
       "take and give quantised values instead of floats"},
      {"--share-state", "", "share_state", &Of::share_state,
       "the methods share their mutated buffers by name"},
      {"--int4-packing", "CPU", "int4_packing", &Of::int4_packing,
       "Where PyTorch packed the weights of _weight_int4pack_mm_for_cpu: avx512, avx2 or default"},
      {"--no-checks", "", "checks", &Of::checks,
       "Leave out the run-time checks of sizes, assertions and NaN: a call that would fail one may "
       "give a wrong result"},
      {"--signed-weights", "", "signed_weights", &Of::signed_weights,
       "keep int8 values signed. The runtime then saturates on x86 without VNNI"},
      {"--narrow-float64", "", "narrow_float64", &Of::narrow_float64,
       "Compute float64 in float32 where the target cannot do better, instead of refusing"},
  };
  // clang-format on
  return kRows;
}

bool OptionRow::is_given(const ConvertOptions& options) const {
  const auto differs = [&](auto member) {
    if constexpr (requires { (options.*member).empty(); }) {
      return !(options.*member).empty();
    } else {
      return options.*member != ConvertOptions().*member;
    }
  };
  return std::visit(differs, field);
}

WeightStorage weight_storage_named(std::string_view name) {
  if (name == "auto") return WeightStorage::Auto;
  if (name == "embed") return WeightStorage::Embed;
  if (name == "external") return WeightStorage::External;
  if (name == "link") return WeightStorage::Link;
  throw Error(fmt::format("weights cannot be `{}`", name), "use auto, embed, external or link");
}

void require_applicable(const ConvertOptions& options, const Format& format) {
  const auto require_taken = [&](std::string_view option) {
    for (const Format& other : all_formats()) {
      if (other.takes(option) && !format.takes(option))
        throw Error(fmt::format("{} is for {}, and not for {}", option, other.noun, format.noun));
    }
  };
  for (const OptionRow& row : option_table()) {
    if (row.is_given(options)) require_taken(row.flag);
  }
  if (!options.overloads.empty()) require_taken("an overload");
}

}  // namespace pt2c
