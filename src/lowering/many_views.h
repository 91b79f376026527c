#pragma once

#include <functional>
#include <unordered_map>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// Takes one result of a view node that has many, such as a row of an `unbind`, or puts it back.
/// A loop may write to each in turn, and lowering the whole node each time would be quadratic.
class ManyViews {
 public:
  /// `translate` lowers an argument of `source`.
  ManyViews(const Graph& source, std::function<Arg(Arg)> translate)
      : source_(source), translate_(std::move(translate)) {}

  /// Both are empty for a node with few results.
  MaybeTensor take(const Node& view, ValueId result, Tensor base);
  /// The base, with the elements that `result` shows replaced by `part`.
  MaybeTensor put_back(const Node& view, ValueId result, Tensor base, Tensor part);

 private:
  /// Where a part lies along the axis that is cut, as `slice` takes it.
  std::pair<Arg, Arg> bounds(const Node& view, size_t position, int64_t axis);

  const Graph& source_;
  std::function<Arg(Arg)> translate_;
  /// Where each of a node's parts starts, and where the last one ends.
  std::unordered_map<const Node*, Shape> cuts_;
};

}  // namespace pt2c
