#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/diagnostic.h"
#include "pt2c/levels.h"
#include "pt2c/model.h"
#include "pt2c/output.h"
#include "pt2c/overload.h"

namespace pt2c {

struct ConvertOptions {
  /// From 13 to 23. If empty: 20, or the lowest higher one that the model needs.
  std::optional<int> opset;
  WeightStorage weights = WeightStorage::Auto;
  Levels levels = {};
  /// For ExecuTorch, which plans memory for the largest sizes.
  std::vector<DimensionLimit> max_dims = {};
  /// The kernels of the ExecuTorch runtime, such as `aten::add.out`, if it is not the stock one.
  std::optional<std::vector<std::string>> kernels = {};
  /// For ONNX: operators to pass through, such as `mylib::rope` to `com.example::Rope`. Tensors
  /// become inputs, and other arguments attributes. An operator must not write to its arguments.
  /// Given with its schema, as `mylib::rope(Tensor x, int base=100) -> Tensor`, it is held to that,
  /// and arguments left at their defaults become attributes too.
  std::map<std::string, std::string> custom_ops = {};
  /// For ONNX: tried in order, before `custom_ops` and pt2c's own rules.
  std::vector<Overload> overloads = {};
  /// Whether a call fails if it breaks a range, a guard or an assertion, or has a NaN to lose.
  bool checks = true;
  /// For ONNX: keeps int8 codes signed, which is exact only where the consumer does not saturate.
  bool signed_weights = false;
  /// Computes float64 in float32 where the target cannot do better, instead of refusing.
  bool narrow_float64 = false;
  /// For ExecuTorch: `xnnpack` or `none`. If empty: `xnnpack`, unless `kernels` are given.
  std::optional<std::string> delegate = {};
  /// Stores the weights of linear layers, convolutions and embeddings in this type.
  std::optional<WeightType> quantize = {};
  /// How many weights share a scale: 16, 32, 64, 128 or 256. If empty: 32.
  std::optional<int> group_size = {};
  /// Modules that stay in float: parts of their paths, in which `*` stands for any text. With a
  /// suffix such as `=int8`, they get that type.
  std::vector<std::string> keep = {};
  /// Allows that runtime's own operators: `onnxruntime` for ONNX, `executorch-llm` for ExecuTorch.
  std::optional<std::string> runtime = {};
  /// For ONNX: names a decoder's inputs and outputs as ONNX Runtime GenAI does, and writes a
  /// genai_config.json beside it.
  bool genai = false;
  /// What a runner reads: methods of a .pte or a .tflite, or entries of `model` in
  /// genai_config.json. A value is a number, `true`, `false`, integers with commas between, or else
  /// a string.
  std::map<std::string, std::string> constants = {};
  /// For LiteRT: the inputs and outputs whose second axis, the channels, comes last.
  std::vector<std::string> channels_last = {};
  /// For LiteRT: a quantised model takes and gives codes, and no floats.
  bool integer_io = false;
  /// The methods of a .pte or a .tflite share their mutated buffers by name.
  bool share_state = false;
  /// The processor on which PyTorch packed the weights of `_weight_int4pack_mm_for_cpu`, as
  /// `torch.backends.cpu.get_cpu_capability()` names it: `avx512`, `avx2`, or else `default`.
  std::optional<std::string> int4_packing = {};
  /// `gpu`, `npu` or `micro`: writes only what that kind of device runs, with int32 for int64. If
  /// empty: `cpu`.
  std::optional<std::string> device = {};
  /// Sample inputs: .npz, .npy or .safetensors files whose first axis runs over the samples, or
  /// folders of such files or of images.
  std::vector<std::string> calibrate = {};
  /// `int8` or `int16`: full integer quantisation, with int8 weights. Needs `calibrate`.
  std::optional<std::string> activations = {};
  /// The input that becomes uint8 pixels with the channels last.
  std::optional<std::string> image = {};
  /// The model was made for `(pixel / 255 - mean) / std`. One number, or one for each channel.
  std::vector<double> image_mean = {};
  std::vector<double> image_std = {};
  /// These choose each layer's type, so that the weights take at most so many bytes, or so that no
  /// output has more loss. Both need `calibrate`.
  std::optional<uint64_t> max_size = {};
  std::optional<double> max_loss = {};
};

struct ConvertResult {
  std::vector<Diagnostic> diagnostics;
  /// The model's file first. Empty if some diagnostic is an error.
  std::vector<WrittenFile> files;
  /// The ONNX opset that was written.
  int opset = 0;
  /// For ExecuTorch, the instructions.
  uint64_t node_count = 0;
  /// Set if an ExecuTorch program was written.
  std::optional<RuntimeNeeds> needs = {};
  /// Set if a delegate was asked for.
  std::optional<DelegatedShare> delegated = {};
  /// Set if `quantize` or `activations` was asked for.
  std::optional<QuantizedWeights> quantized = {};
  /// The first release that runs the file.
  RuntimeRelease oldest_runtime = {};

  bool ok() const { return !files.empty(); }
};

/// Writes `model` in the format that the extension of `output` names. Existing files change only if
/// all goes well. Throws an Error if the output cannot be written or the archive is damaged.
ConvertResult convert(const Model& model, const std::string& output,
                      const ConvertOptions& options = {});

struct NamedModel {
  std::string name;
  Model model;
};

/// Writes one file with a method for each model. Equal weights are stored once. Mutated buffers of
/// one name need `share_state`. A dimension in `max_dims` is bounded in each model that has it.
ConvertResult convert(const std::vector<NamedModel>& methods, const std::string& output,
                      const ConvertOptions& options = {});

/// What `convert` would report for a .pte file, which is not written. Empty if the model does not
/// fit ExecuTorch: `check` tells why.
std::optional<RuntimeNeeds> runtime_needs(const Model& model, const ConvertOptions& options = {});

}  // namespace pt2c
