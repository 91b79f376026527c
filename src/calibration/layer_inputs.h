#pragma once

#include "ir/graph.h"
#include "kernels/patches.h"

namespace pt2c {

/// The vectors that a layer multiplies its weights by, at places that are spread over all calls.
class LayerInputs {
 public:
  /// `inputs` may be more than those of `like`, and have their sizes.
  LayerInputs(const Node& layer, const Array& weight, const Arrays& like);

  int64_t groups() const { return groups_; }
  int64_t count() const { return std::ssize(places_); }
  /// `[count, length]`, for one group of a convolution's channels.
  Array rows(const Arrays& inputs, int64_t group) const;

 private:
  int64_t groups_ = 1;
  int64_t channels_;
  int64_t length_;
  /// One for each call. Empty for a linear layer.
  std::vector<Patches> patches_;
  /// A call, and a place in its result.
  std::vector<std::pair<size_t, int64_t>> places_;
};

}  // namespace pt2c
