#include "calibration/layer_inputs.h"

#include <algorithm>
#include <random>

#include "ops/calls.h"
#include "ops/vision/window.h"

namespace pt2c {
namespace {

/// Enough to tell how a layer's inputs vary together, within 128 MB.
int64_t most_places(int64_t length) {
  return std::max<int64_t>(std::min<int64_t>(32 * length, (1 << 25) / length), 1024);
}

Patches patches_of(const calls::Convolution& conv, const Array& weight, const Array& x) {
  Ints result = x.sizes();
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    const Window window{weight.size(axis), conv.stride[axis - 2], conv.padding[axis - 2],
                        conv.dilation[axis - 2]};
    result[axis] = window.count(x.size(axis)).constant_term();
  }
  return {x.sizes(),
          result,
          weight.sizes(),
          fixed(conv.stride, "a stride"),
          fixed(conv.padding, "a padding"),
          fixed(conv.dilation, "a dilation")};
}

}  // namespace

LayerInputs::LayerInputs(const Node& layer, const Array& weight, const Arrays& like)
    : channels_(weight.size(1)), length_(count_of(weight.sizes(), 1)) {
  const bool is_linear = layer.op->name == "aten::linear";
  if (!is_linear) groups_ = calls::Convolution{layer.args}.groups.constant_term();
  Ints counts;
  int64_t left = 0;
  for (const Array& x : like) {
    if (!is_linear) patches_.push_back(patches_of({layer.args}, weight, x));
    left +=
        counts.emplace_back(is_linear ? x.numel() / length_ : x.size(0) * patches_.back().places());
  }
  // A fixed step could fall in with the width of an image.
  std::minstd_rand random;
  int64_t wanted = std::min(left, most_places(length_));
  for (size_t call = 0; call < counts.size(); ++call) {
    for (int64_t place = 0; place < counts[call]; ++place, --left) {
      if (static_cast<int64_t>(random()) % left >= wanted) continue;
      places_.emplace_back(call, place);
      --wanted;
    }
  }
}

Array LayerInputs::rows(const Arrays& inputs, int64_t group) const {
  const Array rows(DType::Float32, {count(), length_});
  float* to = rows.data<float>();
  for (const auto& [call, place] : places_) {
    const float* x = inputs[call].data<float>();
    if (patches_.empty()) {
      std::copy_n(x + place * length_, length_, to);
    } else {
      const Patches& at = patches_[call];
      const int64_t first_channel = (place / at.places() * groups_ + group) * channels_;
      at.copy_window(x + first_channel * at.plane(), channels_, place % at.places(), to);
    }
    to += length_;
  }
  return rows;
}

}  // namespace pt2c
