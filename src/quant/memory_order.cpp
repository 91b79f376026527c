#include "quant/memory_order.h"

#include <algorithm>

namespace pt2c::quant {
namespace {

/// The axes of more than one element, from the innermost. Empty unless the tensor is dense.
std::optional<std::vector<size_t>> axes_in_memory(const Graph& graph, ValueId id) {
  if (!id || graph[id].layout == nullptr) return std::nullopt;
  const Shape& sizes = graph.type_of(id).shape;
  const Shape& strides = graph[id].layout->strides;
  if (strides.size() != sizes.size()) return std::nullopt;
  std::vector<size_t> axes;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    if (!sizes[axis].is(1)) axes.push_back(axis);
  }
  Dim stride = 1;
  for (auto placed = axes.begin(); placed != axes.end(); ++placed) {
    const auto next =
        std::find_if(placed, axes.end(), [&](size_t axis) { return strides[axis].is(stride); });
    if (next == axes.end()) return std::nullopt;
    std::rotate(placed, next, next + 1);
    stride = stride * sizes[*placed];
  }
  return axes;
}

/// The loops that visit memory in order, from the innermost: each one's step through the row-major
/// positions, and then its length. Loops that continue each other are joined, so shapes drop out.
std::optional<Shape> loops_of(const Graph& graph, ValueId id) {
  const std::optional<std::vector<size_t>> axes = axes_in_memory(graph, id);
  if (!axes) return std::nullopt;
  const Shape& sizes = graph.type_of(id).shape;
  const Shape steps = contiguous_strides(sizes);
  Shape loops;
  for (const size_t axis : *axes) {
    if (!loops.empty() && steps[axis].is(loops[loops.size() - 2] * loops.back())) {
      loops.back() = loops.back() * sizes[axis];
    } else {
      loops.insert(loops.end(), {steps[axis], sizes[axis]});
    }
  }
  return loops;
}

}  // namespace

bool have_same_memory_order(const Graph& graph, ValueId a, ValueId b) {
  const std::optional<Shape> first = loops_of(graph, a);
  const std::optional<Shape> second = loops_of(graph, b);
  return first && second && same(*first, *second);
}

bool is_row_major(const Graph& graph, ValueId id) {
  const std::optional<std::vector<size_t>> axes = axes_in_memory(graph, id);
  return axes && std::is_sorted(axes->rbegin(), axes->rend());
}

bool is_channels_last(const Graph& graph, ValueId id) {
  const std::optional<std::vector<size_t>> axes = axes_in_memory(graph, id);
  return axes && axes->size() > 1 && axes->front() == 1 && (*axes)[1] > 1 &&
         std::is_sorted(axes->rbegin(), axes->rend() - 1);
}

}  // namespace pt2c::quant
