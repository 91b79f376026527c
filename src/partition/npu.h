#pragma once

// What the partitioner needs to know about an NPU.

#include <string>
#include <vector>

#include "quant/index.h"

namespace pt2c::npu {

struct Refusal {
  /// The constraint with its numbers, such as `its stride, 3, is above 2`. Empty if there is none.
  std::string reason;
  /// What to change. It must be static.
  std::string_view help;

  explicit operator bool() const { return !reason.empty(); }
};

/// On a node that is no quantize or dequantize: those go where their neighbours go.
struct Verdict {
  Refusal refusal = {};
  /// Holds only if the node is the one operator of its partition.
  Refusal refusal_if_alone = {};
  /// Like a no-op, it is no reason to have a partition.
  bool is_idle = false;
};

/// By the index of a NodeId.
using Verdicts = std::vector<Verdict>;

struct Npu {
  /// For `--target`.
  std::string_view name;
  /// Completes "the model is", for one that has a partition.
  std::string_view verdict;
  /// How to quantise a model for it.
  std::string_view how_to_quantize;
  /// Whether it runs this operator with some arguments.
  bool (*has_operator)(const Operator&);
  /// Fills in the verdicts. Those of dead and of excluded nodes are refusals already, and stay.
  void (*judge)(const quant::Index&, Verdicts&);
};

}  // namespace pt2c::npu
