// Weight normalisation, computed once and not at every call.

#include <cstring>

#include "passes/fusions/channel_scale.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

/// Of each of the slices, which take turns to have `run` elements.
PerChannel sums_of_squares(const Constant& weight, int64_t run, int64_t slices) {
  PerChannel sums(static_cast<size_t>(slices));
  int64_t position = 0;
  weight.stream([&](Bytes chunk) {
    for (size_t at = 0; at < chunk.size(); at += sizeof(float)) {
      float element = 0;
      std::memcpy(&element, &chunk[at], sizeof element);
      sums[static_cast<size_t>(position++ / run % slices)] += double{element} * element;
    }
  });
  return sums;
}

Tensor normalised(Tensor direction, Tensor length, int64_t axis) {
  Builder& builder = Builder::current();
  // An axis of -1 stands for none.
  require(axis >= 0 && direction.dtype() == DType::Float32 && !direction.numel().is(0),
          "it is not a float32 weight with a length for each slice");
  const Constant& weight = *builder.graph().constant_of(direction.id());
  const int64_t slices = weight.sizes.at(static_cast<size_t>(direction.wrap(axis)));
  require(length.rank() == direction.rank() && length.size(axis).is(slices),
          "the lengths broadcast");
  const PerChannel lengths = per_channel(flatten(length), slices, NAN);
  const Dim run = product(sizes_between(direction, axis + 1, direction.rank()));
  const PerChannel sums = sums_of_squares(weight, run.constant_term(), slices);
  std::vector<float> factors;
  for (size_t i = 0; i < sums.size(); ++i)
    factors.push_back(static_cast<float>(lengths[i] / std::sqrt(sums[i])));
  return builder.constant(weight.scaled(static_cast<size_t>(axis), std::move(factors)),
                          builder.graph()[direction.id()].name);
}

}  // namespace

void add_weight_norm_fusions(Fusions& fusions) {
  const Pattern direction = Pattern::constant();
  const Pattern length = Pattern::constant();
  fusions.add(Pattern::call("aten::_weight_norm", {direction, length}), [=](const Found& found) {
    const int64_t axis = fixed(found.root().args[2].dim(), "the axis");
    return normalised(found[direction], found[length], axis);
  });
}

}  // namespace pt2c
