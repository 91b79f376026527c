#include "passes/permuted.h"

#include <algorithm>

#include "ops/ops.h"
#include "ops/quantized/affine.h"

namespace pt2c {
namespace {

/// Axes before and after a reshape that hold the same elements.
struct Group {
  /// Of the base, and without those of size 1.
  Ints old_axes;
  Ints new_axes;
};

/// A new axis of size 1 goes with the group after it, if there is one.
std::vector<Group> groups_of(const Permuted& x, const Shape& shape) {
  std::vector<Group> groups(1);
  Dim old_elements = 1;
  size_t next = 0;
  for (const int64_t axis : x.axes) {
    if (x.base.size(axis).is(1)) continue;
    groups.back().old_axes.push_back(axis);
    old_elements = old_elements * x.base.size(axis);
    Dim new_elements = 1;
    size_t end = next;
    while (end < shape.size() && !new_elements.is(old_elements))
      new_elements = new_elements * shape[end++];
    if (!new_elements.is(old_elements)) continue;
    groups.back().new_axes = axis_range(static_cast<int64_t>(next), static_cast<int64_t>(end));
    groups.emplace_back();
    old_elements = 1;
    next = end;
  }
  if (groups.size() == 1 || !groups.back().old_axes.empty()) return {};
  groups.pop_back();
  for (; next < shape.size(); ++next) groups.back().new_axes.push_back(static_cast<int64_t>(next));
  return groups;
}

}  // namespace

Tensor Permuted::align(Tensor x) const {
  if (x.rank() == 0) return x;
  // A quantised constant stays behind its dequantize, where an integer kernel looks for it.
  if (const Args* source = made_by(kDequantize, x);
      source != nullptr && is_constant(tensor_of(source->front()))) {
    Args args = *source;
    args.front() = align(tensor_of(args.front()));
    return call(kDequantize, args);
  }
  Shape shape = x.shape();
  shape.insert(shape.begin(), axes.size() - shape.size(), 1);
  return permute(reshape(x, shape), in_base_order(axis_range(0, std::ssize(axes))));
}

std::optional<Permuted> Permuted::reshaped(const Shape& shape, bool may_transpose) const {
  std::vector<Group> groups = base.numel().is(0) ? std::vector<Group>() : groups_of(*this, shape);
  if (groups.empty()) return std::nullopt;
  std::ranges::sort(groups, {}, [](const Group& each) { return std::ranges::max(each.old_axes); });
  Ints order;
  Shape base_shape;
  Ints new_axes(shape.size());
  for (const Group& group : groups) {
    order.insert(order.end(), group.old_axes.begin(), group.old_axes.end());
    for (const int64_t axis : group.new_axes) {
      new_axes[static_cast<size_t>(axis)] = std::ssize(base_shape);
      base_shape.push_back(shape[static_cast<size_t>(axis)]);
    }
  }
  if (std::ranges::is_sorted(order)) return Permuted{reshape(base, base_shape), new_axes};
  if (!may_transpose) return std::nullopt;
  for (const int64_t axis : axis_range(0, base.rank())) {
    if (base.size(axis).is(1)) order.insert(order.begin(), axis);
  }
  return Permuted{reshape(permute(base, order), base_shape), new_axes};
}

}  // namespace pt2c
