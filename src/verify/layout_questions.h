#pragma once

// PyTorch's operators test sizes to choose strides, and between a view and a copy. Export records
// those tests as guards too, but a converted model has no strides, and is right either way.
// A write whose reach depends on the answer is refused elsewhere.

#include <unordered_set>

#include "ir/graph.h"
#include "verify/guard_parser.h"

namespace pt2c {

/// What PyTorch asks about the tensors of one graph: is this size 1, is that stride the dense one?
class LayoutQuestions {
 public:
  explicit LayoutQuestions(const Graph& graph);

  bool include(const GuardExpression& guard) const;

 private:
  struct Hash {
    size_t operator()(Dim size) const { return size.hash(); }
  };
  struct Same {
    bool operator()(Dim a, Dim b) const { return a.is(b); }
  };

  void add(const Shape& sizes, const Shape& strides);
  bool is_extent_times(Dim multiple, Dim unit) const;

  /// The dynamic sizes of axes, and of runs of the last axes.
  std::unordered_set<Dim, Hash, Same> extents_;
  std::unordered_set<Dim, Hash, Same> element_counts_;
  /// By how much a stride is above that of a dense tensor.
  std::unordered_set<Dim, Hash, Same> gaps_;
};

}  // namespace pt2c
