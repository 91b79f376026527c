#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/model.h"

namespace pt2c {

/// Questions about the quantize and dequantize (QDQ) nodes of a model's main graph, in the ATen or
/// the Edge dialect. Nodes and tensors go by their names in the archive. A question with no answer
/// gives an empty optional or false, and so does one about an unknown name.
class QdqGraph {
 public:
  struct Tensor {
    std::string name;
    /// Such as `int8`.
    std::string dtype;
    /// Empty where a size is dynamic.
    std::vector<std::optional<int64_t>> sizes;
    /// Whether every size is static and above 0.
    bool has_fixed_shape = false;
    /// Whether its second axis is the innermost in memory, and it is not contiguous as well.
    bool is_channels_last = false;
    /// A parameter, buffer or constant that the model does not write to.
    bool is_static = false;
    /// Static, or static behind a dequantize, a quantize or both.
    bool is_effectively_static = false;
  };

  /// A code stands for `(code - zero_point) * scale`.
  struct Quantization {
    /// As many of each: one, or one for each index of the axis.
    std::vector<double> scales;
    std::vector<int64_t> zero_points;
    /// Counted from the front. Empty for a whole tensor.
    std::optional<int64_t> axis;
    int64_t min = 0;
    int64_t max = 0;
    /// Of the codes.
    std::string dtype;
  };

  /// Reads the scales and zero points. Throws an Error if one is damaged, or if the graph is not
  /// well formed.
  explicit QdqGraph(const Model& model);

  /// In order of execution.
  std::vector<std::string> nodes() const;
  std::optional<Tensor> tensor(const std::string& name) const;
  /// The tensor at this position of the operator's schema. `item` picks from a list of them.
  std::optional<Tensor> operand(const std::string& node, size_t position, size_t item = 0) const;
  std::optional<Tensor> operand(const std::string& node, const std::string& argument,
                                size_t item = 0) const;
  std::optional<Tensor> result(const std::string& node, size_t position = 0) const;

  /// The elements of an effectively static tensor in row-major order, as PyTorch computes them.
  /// Throws an Error if the weight is damaged.
  std::optional<std::vector<double>> data(const std::string& tensor) const;
  /// Of a quantize or a dequantize whose parameters are static.
  std::optional<Quantization> quantization(const std::string& node) const;

  /// The node behind any run of QDQ nodes; or the input or weight, if no node is.
  std::optional<std::string> producer(const std::string& tensor) const;
  /// The same, behind exactly one quantize and one dequantize.
  std::optional<std::string> parent(const std::string& tensor) const;
  /// The nodes behind the one quantize that uses the tensor, and its dequantizes.
  std::optional<std::vector<std::string>> users(const std::string& tensor) const;
  /// The node, its dequantizes and quantizes, and the views, copies, permutes and activations
  /// between them. Empty unless every path to it starts at a dequantize, and each from it ends at a
  /// quantize.
  std::optional<std::vector<std::string>> cluster(const std::string& node) const;

  /// Why the node is a no-op, if that can be proved: it returns the values of its one dynamic
  /// input, in the same memory order, for every value that the input's quantisation can take.
  std::optional<std::string> no_op(const std::string& node) const;
  /// Whether its result is quantised otherwise than its one dynamic input.
  bool requantizes(const std::string& node) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace pt2c
