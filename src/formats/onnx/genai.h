#pragma once

// `--genai`: what ONNX Runtime GenAI needs to generate with a decoder.

#include <map>

#include "ir/program.h"

namespace pt2c::onnx {

class GenAiDecoder {
 public:
  /// Gives the inputs and outputs of `lowered` GenAI's names. Throws an Error unless it takes
  /// tokens and a key and a value for each layer, and gives logits and those again.
  GenAiDecoder(Program& lowered, bool shares_cache, std::map<std::string, std::string> constants);

  static std::string config_path(const std::string& model_path);
  std::string config(const std::string& model_path) const;

 private:
  std::vector<std::string_view> token_inputs_;
  /// The whole numbers of the configuration's `model` and `decoder`.
  std::map<std::string, std::string> model_;
  std::map<std::string, int64_t> decoder_;
  bool shares_cache_;
};

}  // namespace pt2c::onnx
