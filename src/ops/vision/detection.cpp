// What detectors do with their boxes, for targets that have no operator for it.

#include "ops/vision/detection.h"

#include "ops/core/control.h"
#include "ops/ops.h"
#include "ops/reduce/order.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

/// Takes a step for each box that it keeps.
Tensor nms(Tensor boxes, Tensor scores, double threshold) {
  const Dim count = boxes.size(0);
  const double limit = boxes.dtype() == DType::Float64 ? threshold : overlap_limit(threshold);
  const Tensor order = sort(scores, 0, true)[1];
  const Tensor corners = transpose(index_select(boxes, 0, order), 0, 1);
  const Tensor low = narrow(corners, 0, 0, 2);
  const Tensor high = narrow(corners, 0, 2, 2);
  const auto area_of = [](Tensor sides) { return select(sides, 0, 0) * select(sides, 0, 1); };
  const Tensor areas = area_of(high - low);
  const Tensor rank = iota(count);
  const auto suppress = [&](const Tensors& state) {
    const auto best = [&](Tensor x) { return index_select(x, -1, reshape(state[0], {1})); };
    const Tensor shared = area_of(maximum(minimum(high, best(high)) - maximum(low, best(low)), 0));
    const Tensor is_later = rank > state[0];
    const Tensor is_kept =
        state[1] & !(is_later & (shared / (best(areas) + areas - shared) > limit));
    return Tensors{amin(where(is_kept & is_later, rank, count), {0}), is_kept};
  };
  const Tensors done = loop_while(
      {full({}, 0, DType::Int64), full({count}, true, DType::Bool)},
      [&](const Tensors& state) { return state[0] < count; }, suppress);
  return index_select(order, 0, flatten(call("aten::nonzero", {done[1]})));
}

/// The two neighbours of some samples along one axis.
struct Taps {
  Tensors places;
  Tensors weights;
  Tensor is_inside;
};

/// One axis of every region. Its tensors have a row for each.
struct Span {
  Tensor start;
  Tensor bin;
  /// How many samples a bin has.
  Tensor samples;
  Dim steps;
  Dim bins;
  Dim size;

  /// For sample number `step` of each bin.
  Taps taps(Dim step) const {
    const Tensor number = cast(step, start.dtype());
    const Tensor at =
        start + cast(iota(bins), start.dtype()) * bin + (number + 0.5) * bin / samples;
    const Tensor is_inside = (at >= -1) & (at <= size) & (number < samples);
    const Tensor place = where(is_inside, clamp_between(at, 0, size - 1), 0);
    const Tensor below = cast(floor(place), DType::Int64);
    const Tensor share = place - floor(place);
    return {{below, minimum(below + 1, size - 1)}, {1 - share, share}, is_inside};
  }
};

/// Takes a step for each sample of the bin that has the most.
Tensor roi_align(Tensor x, Tensor rois, double scale, Dim height, Dim width, int64_t ratio,
                 bool aligned) {
  const auto span = [&](int64_t column, Dim bins, Dim size) {
    const auto edge = [&](int64_t at) {
      return narrow(rois, 1, at, 1) * scale - (aligned ? 0.5 : 0.0);
    };
    const Tensor length = edge(column + 2) - edge(column);
    const Tensor bin = (aligned ? length : maximum(length, 1)) / bins;
    if (ratio > 0) return Span{edge(column), bin, full_like(bin, ratio), ratio, bins, size};
    const Tensor most = amax(cat({flatten(ceil(bin)), full({1}, 0, bin.dtype())}, 0), {0});
    return Span{edge(column), bin, ceil(bin), max(to_size(cast(most, DType::Int64)), 0),
                bins,         size};
  };
  const Span down = span(2, height, x.size(2));
  const Span across = span(1, width, x.size(3));
  const Tensor pixels = flatten(move_axis(x, 1, 3), 0, 2);
  const Tensor top = cast(narrow(rois, 1, 0, 1), DType::Int64) * x.size(2);
  const auto of_rows = [](Tensor each) { return unsqueeze(each, 2); };
  const auto of_columns = [](Tensor each) { return unsqueeze(each, 1); };
  const auto add_sample = [&](const Taps& row, const Taps& column, Tensor total) {
    MaybeTensor value;
    for (const size_t i : {0, 1}) {
      for (const size_t k : {0, 1}) {
        const Tensor index =
            of_rows((top + row.places[i]) * x.size(3)) + of_columns(column.places[k]);
        const Tensor term = index_select(pixels, 0, index) *
                            unsqueeze(of_rows(row.weights[i]) * of_columns(column.weights[k]), 3);
        value = value ? *value + term : term;
      }
    }
    return total +
           where(unsqueeze(of_rows(row.is_inside) & of_columns(column.is_inside), 3), *value, 0);
  };
  const Tensor zeros = full({rois.size(0), height, width, x.size(1)}, 0, x.dtype());
  const Tensor total = iterate(down.steps, {zeros}, [&](Dim i, const Tensors& outer) {
    const Taps row = down.taps(i);
    return iterate(across.steps, outer, [&](Dim k, const Tensors& inner) {
      return Tensors{add_sample(row, across.taps(k), inner[0])};
    });
  })[0];
  return move_axis(total / of_rows(of_rows(maximum(down.samples * across.samples, 1))), 3, 1);
}

}  // namespace

void add_detection_rules(RuleSet& rules) {
  rules.add("torchvision::nms", nms);
  rules.add("torchvision::roi_align", roi_align, Promote::Halves);
}

}  // namespace pt2c
