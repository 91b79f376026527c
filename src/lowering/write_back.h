#pragma once

#include <functional>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// One result of a view node of the archive.
struct TakenView {
  const Node& node;
  /// The base as it is now, and the node's arguments, both lowered.
  Tensor base;
  Args args;
  const Value& recorded;
  /// Which of the node's results this is.
  size_t position;
  /// The node's results for another base.
  std::function<Tensors(Tensor)> take;
};

/// The base, with the elements that `view` shows replaced by `part`. Refuses if that is not well
/// defined.
Tensor write_back(const TakenView& view, Tensor part);

}  // namespace pt2c
