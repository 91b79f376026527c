// Operators that give the same elements another shape, order or dtype.

#include <algorithm>
#include <utility>

#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor identity(Tensor x) { return x; }

Tensor copy(Tensor self, Tensor source) { return expand(cast(source, self.dtype()), self.shape()); }

Tensor convert(Tensor x, MaybeDType dtype, bool /*copy*/) { return cast(x, dtype); }

/// A dynamic axis stays, so a call fails where PyTorch would drop it, unless that changes nothing.
Tensor squeeze_axes(Tensor x, Ints axes) {
  for (int64_t& axis : axes) axis = x.wrap(axis);
  Shape shape;
  for (const int64_t axis : axis_range(0, x.rank())) {
    const Dim size = x.size(axis);
    const bool is_listed = std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (is_listed && surely(size == 1)) continue;
    const Interval beyond_one = is_listed ? unassumed_difference(size, 1) : Interval{1, 1};
    if (beyond_one.min <= 0 && beyond_one.max >= 0 &&
        (current_demand().needs_rank || !shape.empty())) {
      check(Tensor(size) != 1, "squeeze gets no dynamic size of 1: " + to_string(size) + " != 1");
      if (size.range().min <= 2) {
        Builder::current().warn_of_check(
            x, "a call fails here if " + to_string(size) + " is 1" + where_symbols({size}),
            "tell squeeze which axes to drop");
      }
    }
    shape.push_back(size);
  }
  return reshape(x, shape);
}

Tensor unflatten(Tensor x, int64_t axis, Shape sizes) {
  axis = wrap_axis(axis, x.rank());
  // The open size follows from this axis alone: the others may be empty.
  const auto open = std::find_if(sizes.begin(), sizes.end(), [](Dim size) { return size.is(-1); });
  if (open != sizes.end()) *open = x.size(axis) / -product(sizes);
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), sizes.begin(), sizes.end());
  return reshape(x, shape);
}

Tensor move_axes(Tensor x, const Ints& from, const Ints& to) {
  require(from.size() == to.size(), "there are not as many destinations as axes");
  if (x.rank() == 0 && from.size() <= 1) return x;
  std::vector<std::pair<int64_t, int64_t>> moves;
  Ints axes = axis_range(0, x.rank());
  for (size_t i = 0; i < from.size(); ++i) {
    moves.emplace_back(x.wrap(to[i]), x.wrap(from[i]));
    std::erase(axes, x.wrap(from[i]));
  }
  std::sort(moves.begin(), moves.end());
  for (const auto& [place, axis] : moves) {
    require(place <= std::ssize(axes), "a destination is given twice");
    axes.insert(axes.begin() + place, axis);
  }
  return permute(x, axes);
}

Tensor reverse_axes(Tensor x) {
  const Ints axes = axis_range(0, x.rank());
  return permute(x, {axes.rbegin(), axes.rend()});
}

Tensor transpose_matrices(Tensor x) { return x.rank() == 0 ? x : transpose(x, -2, -1); }

Tensor adjoint(Tensor x) {
  return transpose_matrices(is_complex(x.dtype()) ? call("aten::conj", {x}) : x);
}

/// `start` may count from the end.
Tensor narrow_from(Tensor x, int64_t axis, Dim start, Dim length) {
  if (surely(start >= 0)) return narrow(x, axis, start, length);
  if (surely(start < 0)) return narrow(x, axis, start + x.size(axis), length);
  return narrow(x, axis, start - max(min(start, 0), -1) * x.size(axis), length);
}

Tensor at_least(Tensor x, int64_t rank) {
  while (x.rank() < rank) x = unsqueeze(x, x.rank() == 2 ? 2 : 0);
  return x;
}

void add_at_least(RuleSet& rules, std::string_view one, std::string_view many, int64_t rank) {
  const auto each = [rank](Tensors all) {
    for (Tensor& x : all) x = at_least(x, rank);
    return all;
  };
  rules.add(one, [rank](Tensor x) { return at_least(x, rank); }).also_complex();
  rules.add(many, each).also_complex();
}

Tensors broadcast_tensors(Tensors all) {
  const Shape shape = broadcast_shape(all);
  for (Tensor& x : all) x = expand(x, shape);
  return all;
}

constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"aten::_reshape_alias_copy", "aten::_reshape_alias"},
    {"aten::_reshape_copy", "aten::view"},
    {"aten::_unsafe_view", "aten::view"},
    {"aten::broadcast_to", "aten::expand"},
    {"aten::expand_copy", "aten::expand"},
    {"aten::moveaxis.int", "aten::movedim.int"},
    {"aten::moveaxis.intlist", "aten::movedim.intlist"},
    {"aten::narrow_copy", "aten::narrow"},
    {"aten::permute_copy", "aten::permute"},
    {"aten::reshape", "aten::view"},
    {"aten::reshape_as", "aten::view_as"},
    {"aten::select_copy.int", "aten::select.int"},
    {"aten::slice_copy.Tensor", "aten::slice.Tensor"},
    {"aten::squeeze_copy", "aten::squeeze"},
    {"aten::squeeze_copy.dim", "aten::squeeze.dim"},
    {"aten::squeeze_copy.dims", "aten::squeeze.dims"},
    {"aten::swapaxes", "aten::transpose.int"},
    {"aten::swapdims", "aten::transpose.int"},
    {"aten::t_copy", "aten::t"},
    {"aten::transpose_copy.int", "aten::transpose.int"},
    {"aten::unsqueeze_copy", "aten::unsqueeze"},
    {"aten::view_copy", "aten::view"},
};

void add_conversions(RuleSet& rules) {
  for (const std::string_view op :
       {"aten::alias", "aten::alias_copy", "aten::clone", "aten::contiguous", "aten::data",
        "aten::detach", "aten::detach_copy", "aten::lift", "aten::lift_fresh",
        "aten::lift_fresh_copy", "aten::_lazy_clone", "aten::to_dense"}) {
    rules.add(op, identity).also_complex();
  }
  for (const std::string_view op : {"aten::to.dtype", "aten::to.dtype_layout", "aten::to.device"})
    rules.add(op, convert).also_complex();
  rules.add("aten::to.other", [](Tensor x, Tensor like, bool) { return cast(x, like.dtype()); })
      .also_complex();
  rules.add("aten::type_as", [](Tensor x, Tensor like) { return cast(x, like.dtype()); })
      .also_complex();
  rules.add("aten::copy", copy).also_complex();
}

void add_reshapes(RuleSet& rules) {
  rules.add("aten::view_as", [](Tensor x, Tensor like) { return reshape(x, like.shape()); })
      .also_complex();
  rules
      .add("aten::_reshape_alias",
           [](Tensor x, const Shape& shape, const Shape&) { return reshape(x, shape); })
      .also_complex();
  rules.add("aten::unsqueeze", unsqueeze).also_complex();
  rules.add("aten::squeeze", [](Tensor x) { return squeeze_axes(x, axis_range(0, x.rank())); })
      .also_complex();
  rules.add("aten::squeeze.dim", [](Tensor x, int64_t axis) { return squeeze_axes(x, {axis}); })
      .also_complex();
  rules.add("aten::squeeze.dims", squeeze_axes).also_complex();
  rules.add("aten::flatten.using_ints", flatten).also_complex();
  rules.add("aten::ravel", [](Tensor x) { return flatten(x); }).also_complex();
  rules.add("aten::unflatten.int", unflatten).also_complex();
  add_at_least(rules, "aten::atleast_1d", "aten::atleast_1d.Sequence", 1);
  add_at_least(rules, "aten::atleast_2d", "aten::atleast_2d.Sequence", 2);
  add_at_least(rules, "aten::atleast_3d", "aten::atleast_3d.Sequence", 3);
}

void add_transposes(RuleSet& rules) {
  rules.add("aten::transpose.int", transpose).also_complex();
  rules.add("aten::t", [](Tensor x) { return transpose(x, 0, -1); }).also_complex();
  rules.add("aten::numpy_T", reverse_axes).also_complex();
  rules.add("aten::mT", transpose_matrices).also_complex();
  for (const std::string_view op : {"aten::adjoint", "aten::mH", "aten::matrix_H"})
    rules.add(op, adjoint).also_complex();
  rules.add("aten::movedim.int", move_axis).also_complex();
  rules.add("aten::movedim.intlist", move_axes).also_complex();
}

}  // namespace

void add_view_rules(RuleSet& rules) {
  add_conversions(rules);
  add_reshapes(rules);
  add_transposes(rules);
  rules.add("aten::expand_as", [](Tensor x, Tensor like) { return expand(x, like.shape()); })
      .also_complex();
  rules.add("aten::broadcast_tensors", broadcast_tensors).also_complex();
  rules.add("aten::narrow", narrow_from).also_complex();
  rules
      .add("aten::narrow.Tensor",
           [](Tensor x, int64_t axis, Tensor start, Dim length) {
             return narrow_from(x, axis, to_size(start), length);
           })
      .also_complex();
  for (const auto& [op, target] : kAliases) rules.alias(op, target);
}

}  // namespace pt2c
