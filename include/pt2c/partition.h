#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/convert.h"
#include "pt2c/diagnostic.h"
#include "pt2c/model.h"

namespace pt2c {

struct PartitionOptions {
  /// Nodes to keep on the CPU, by their whole names. A name that no node has is an Error.
  std::vector<std::string> exclude = {};
  /// For a delegate or an Ethos-U, the answer holds for a conversion with these options.
  ConvertOptions conversion = {};
};

/// Which nodes would run on an NPU or a delegate, and why not the others. Node names are those of
/// the archive. Its strings may hold any text from the model. In every figure, a dynamic size
/// counts at its largest, but as 0 in the bytes that cross an NPU's boundary.
struct PartitionResult {
  /// Nodes that the NPU runs in one call.
  struct Partition {
    /// Its index in `partitions`.
    size_t id = 0;
    /// In the graph's order, quantize and dequantize nodes included.
    std::vector<std::string> nodes;
    /// What crosses its boundary in each run. Weights do not.
    uint64_t input_bytes = 0;
    uint64_t output_bytes = 0;
    /// Multiply-accumulates.
    uint64_t macs = 0;
  };

  struct Node {
    std::string name;
    /// Such as `aten::add.Tensor`.
    std::string op;
    /// Empty for a node on the CPU.
    std::optional<size_t> partition;
    /// Whether it is a quantize or a dequantize, which goes where the operator beside it goes.
    bool is_qdq = false;
    /// Proved: it returns the values of its one dynamic input, in the same memory order, for every
    /// value that the input's quantisation can take.
    bool no_op = false;
    /// Whether its output is quantised otherwise than its one dynamic input.
    bool requantizes = false;
    /// Why it is on the CPU. On the NPU: why it is a no-op, or empty.
    std::string reason;
    /// What to change to move it to the NPU. May be empty.
    std::string help;
    uint64_t macs = 0;
    /// Empty where the archive has no stack trace.
    std::optional<Location> location;
  };

  /// Quantize and dequantize nodes do not count, nor do those that no output depends on.
  struct Totals {
    uint64_t nodes = 0;
    uint64_t npu_nodes = 0;
    uint64_t macs = 0;
    uint64_t npu_macs = 0;
  };

  std::string target;
  /// Whether the graph has a quantize or a dequantize at all.
  bool is_quantized = false;
  std::vector<Partition> partitions;
  /// Every node of the main graph, in order.
  std::vector<Node> nodes;
  Totals totals;
  /// A warning for each reason to stay on the CPU, those that hold back the most work first, and
  /// then the lints. For an NPU, a model that is not quantised has one error instead. One that is
  /// not well formed has errors, and no nodes.
  std::vector<Diagnostic> diagnostics;
  /// Where the partitions run: `the NPU`, or a delegate such as `XNNPACK`.
  std::string place = "the NPU";

  bool ok() const { return !has_errors(diagnostics); }
};

/// The delegates and NPUs that `partition` knows, such as `xnnpack` and `neutron`.
std::vector<std::string> partition_targets();

/// Throws an Error if the target or an excluded name is unknown, or a weight that must be read is
/// damaged.
PartitionResult partition(const Model& model, const std::string& target,
                          const PartitionOptions& options = {});

/// What `pt2c partition --format json` prints.
std::string to_json(const PartitionResult& result);

/// What `pt2c partition` prints. Control characters from the model are escaped.
std::string to_text(const PartitionResult& result, bool colour = false);

}  // namespace pt2c
