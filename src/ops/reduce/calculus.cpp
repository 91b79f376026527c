// Finite differences and the trapezoidal rule.

#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

Tensor all_but_first(Tensor x, int64_t axis) { return slice(x, axis, 1, {}); }
Tensor all_but_last(Tensor x, int64_t axis) { return slice(x, axis, {}, -1); }

Tensor differences(Tensor x, int64_t axis) {
  const Tensor later = all_but_first(x, axis);
  const Tensor earlier = all_but_last(x, axis);
  return is_bool(x.dtype()) ? later ^ earlier : later - earlier;
}

Tensor diff(Tensor x, int64_t order, int64_t axis, MaybeTensor prepend, MaybeTensor append) {
  if (order == 0) return x;
  Tensors parts{x};
  if (prepend) parts.insert(parts.begin(), *prepend);
  if (append) parts.push_back(*append);
  x = cat(parts, axis);
  constexpr int64_t kHighestOrder = 1 << 12;
  order = std::min(order, x.size(axis).range().max);
  require(order <= kHighestOrder, "the order is too high to unroll");
  for (int64_t i = 0; i < order; ++i) x = differences(x, axis);
  return x;
}

Tensor neighbour_sums(Tensor y, int64_t axis) {
  return all_but_last(y, axis) + all_but_first(y, axis);
}

/// Twice the area of each trapezoid. `axis` counts among the axes of `y`.
Tensor doubled_areas(Tensor y, Tensor x, int64_t axis) {
  axis = y.wrap(axis);
  if (x.rank() == 1) x = along(x, axis, y.rank());
  while (x.rank() < y.rank()) x = unsqueeze(x, 0);
  return neighbour_sums(y, axis) * differences(x, axis);
}

Tensor trapezoid_at(Tensor y, Tensor x, int64_t axis) {
  if (y.size(axis).is(0)) return sum(y, {axis});
  return sum(for_summing(doubled_areas(y, x, axis)), {y.wrap(axis)}) / 2.0;
}

Tensor trapezoid_spaced(Tensor y, Scalar spacing, int64_t axis) {
  if (y.size(axis).is(0)) return sum(y, {axis});
  const Tensor ends = sum(slice(y, axis, {}, 1) + slice(y, axis, -1, {}), {axis});
  return (sum(for_summing(y), {axis}) - ends * 0.5) * spacing;
}

Tensor running_trapezoid_at(Tensor y, Tensor x, int64_t axis) {
  return cumsum(for_summing(doubled_areas(y, x, axis)), y.wrap(axis)) / 2.0;
}

Tensor running_trapezoid_spaced(Tensor y, Scalar spacing, int64_t axis) {
  return cumsum(neighbour_sums(y, axis) * (spacing / 2.0), axis);
}

/// One element, with its axis kept.
Tensor element(Tensor x, int64_t axis, int64_t index) {
  return narrow(x, axis, index < 0 ? x.size(axis) + index : Dim(index), 1);
}

Tensor slope_spaced(Tensor y, Scalar spacing, int64_t axis, int64_t edge_order) {
  const auto at = [&](int64_t index) { return element(y, axis, index); };
  const Tensor inner = (slice(y, axis, 2, {}) - slice(y, axis, {}, -2)) / spacing / 2;
  const Tensor first = edge_order == 1 ? at(1) - at(0) : at(0) * -1.5 + at(1) * 2 - at(2) * 0.5;
  const Tensor last = edge_order == 1 ? at(-1) - at(-2) : at(-3) * 0.5 - at(-2) * 2 + at(-1) * 1.5;
  return cat({first / spacing, inner, last / spacing}, axis);
}

/// The slope of the parabola through each three neighbours, which lie `g` and `h` apart.
Tensor slope_at(Tensor y, Tensor coordinates, int64_t axis, int64_t edge_order) {
  const Tensor gaps = differences(along(coordinates, axis, y.rank()), 0);
  const Tensor g = all_but_last(gaps, 0);
  const Tensor h = all_but_first(gaps, 0);
  const auto weighted = [&](Tensor before, Tensor middle, Tensor after) {
    return before / (g * (g + h)) * slice(y, axis, {}, -2) +
           middle / (g * h) * slice(y, axis, 1, -1) + after / (h * (g + h)) * slice(y, axis, 2, {});
  };
  const Tensor first =
      edge_order == 1 ? differences(y, axis) / gaps : weighted(-(g * 2 + h), g + h, -g);
  const Tensor last = edge_order == 1 ? first : weighted(h, -(g + h), h * 2 + g);
  return cat({element(first, axis, 0), weighted(-h, h - g, g), element(last, axis, -1)}, axis);
}

/// The overloads differ only in whether `spacing` and `dim` are absent, single or lists.
Tensors gradient(Tensor y, const Arg& spacing, const Arg& dim, int64_t edge_order) {
  Ints axes = dim.is_none() ? axis_range(0, y.rank()) : Ints{};
  if (!dim.is_none())
    dim.for_each_leaf([&](const Arg& axis) { axes.push_back(fixed(axis.dim(), "`dim`")); });
  const bool is_list = spacing.is(Arg::Kind::List);
  require(!is_list || spacing.items().size() == axes.size(), "each axis needs one spacing");
  Tensors slopes;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Arg& given = is_list ? spacing.items()[i] : spacing;
    const Tensor step = tensor_of(given.is_none() ? Arg(1) : given);
    slopes.push_back((step.rank() == 0 ? slope_spaced : slope_at)(y, step, axes[i], edge_order));
  }
  return slopes;
}

}  // namespace

void add_calculus_rules(RuleSet& rules) {
  rules.add("aten::diff", diff).also_complex();
  for (const std::string_view op : {"aten::trapezoid.x", "aten::trapz.x"})
    rules.add(op, trapezoid_at).also_complex();
  for (const std::string_view op : {"aten::trapezoid.dx", "aten::trapz.dx"})
    rules.add(op, trapezoid_spaced).also_complex();
  rules.add("aten::cumulative_trapezoid.x", running_trapezoid_at).also_complex();
  rules.add("aten::cumulative_trapezoid.dx", running_trapezoid_spaced).also_complex();
  for (const std::string_view op :
       {"aten::gradient.scalarint", "aten::gradient.scalararray", "aten::gradient.scalarrayint",
        "aten::gradient.scalarrayarray", "aten::gradient.tensorarrayint",
        "aten::gradient.tensorarray"}) {
    rules.add(op, gradient).also_complex();
  }
  rules
      .add("aten::gradient.array",
           [](Tensor y, const Arg& dim, int64_t edge_order) {
             return gradient(y, {}, dim, edge_order);
           })
      .also_complex();
}

}  // namespace pt2c
