#include <algorithm>
#include <numeric>

#include "ops/ops.h"
#include "sym/dim_pool.h"

namespace pt2c {
namespace {

Shape without(Shape shape, int64_t axis) {
  if (!shape.empty()) shape.erase(shape.begin() + axis);
  return shape;
}

Shape with_inferred_size(Shape shape, Dim count) {
  const auto open = std::find_if(shape.begin(), shape.end(), [](Dim size) { return size.is(-1); });
  if (open != shape.end()) {
    *open = 1;
    *open = count / product(shape);
  }
  require(std::none_of(shape.begin(), shape.end(), [](Dim size) { return surely(size < 0); }) &&
              possibly(product(shape) == count),
          "the new shape has another number of elements");
  return shape;
}

/// A slice's bound as an offset inside the axis; empty if not even its sign is known.
std::optional<Dim> clamp_bound(Dim bound, Dim size) {
  if (surely(bound >= 0)) return min(bound, size);
  if (surely(bound <= -size)) return 0;
  if (surely(bound < 0)) return max(bound + size, 0);
  return std::nullopt;
}

Tensor slice_of_length(Tensor x, int64_t axis, Dim start, Dim end, Dim step, Dim length) {
  if (step.is(1) && length.is(x.size(axis))) return x;
  return primitive("aten::slice.Tensor", {x, axis, start, end, step},
                   {x.dtype(), resized(x, axis, length)});
}

Tensors split_into_slices(Tensor x, const Shape& lengths, int64_t axis) {
  Tensors parts;
  Dim start = 0;
  for (const Dim length : lengths) {
    parts.push_back(narrow(x, axis, start, length));
    start = start + length;
  }
  return parts;
}

Tensor select_by_slicing(Tensor x, int64_t axis, Dim index) {
  const Dim start = surely(index >= 0)
                        ? index
                        : (surely(index < 0) ? index + x.size(axis) : index % x.size(axis));
  return squeeze(narrow(x, axis, start, 1), axis);
}

/// ATen's own form, whose index is a vector even when it is given as a zero-rank tensor.
Tensor index_select_vector(Tensor x, int64_t axis, Tensor index) {
  if (x.rank() == 0) return x;
  return index_select(x, axis, flatten(index));
}

/// The one that is not 1, if one is. The product makes 1 and 0 give 0.
Dim either_size(Dim a, Dim b) { return min(max(a, b), a * b); }

const Atom* as_atom(Dim size, Atom::Kind kind) {
  if (size.is_static() || size.constant_term() != 0) return nullptr;
  const Atom* atom = size.polynomial()->terms[0].factors[0];
  return atom->kind == kind ? atom : nullptr;
}

/// Whether `part` was already broadcast into `whole`. Seeing that keeps expressions from growing.
bool has_absorbed(Dim whole, Dim part) {
  if (whole.is(part)) return true;
  const Atom* least = as_atom(whole, Atom::Kind::Min);
  if (least == nullptr) return false;
  for (const Dim operand : {least->lhs, least->rhs}) {
    const Atom* most = as_atom(operand, Atom::Kind::Max);
    if (most != nullptr && whole.is(either_size(most->lhs, most->rhs)))
      return has_absorbed(most->lhs, part) || has_absorbed(most->rhs, part);
  }
  return false;
}

/// Either size may be 1 at run time: export does not guard that of indices, nor inside a rule.
Dim broadcast_size(Dim a, Dim b) {
  if (a.is(1) || b.is_static()) return b;
  if (surely(a != 1) || has_absorbed(a, b)) return a;
  return surely(b != 1) || has_absorbed(b, a) ? b : either_size(a, b);
}

}  // namespace

Ints axis_range(int64_t first, int64_t last) {
  Ints axes(static_cast<size_t>(std::max<int64_t>(last - first, 0)));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Shape shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Dim& size = shape[a.size() - b.size() + i];
    if (b[i].is(1) || b[i].is(size)) continue;
    require(possibly(size == 1 || b[i] == 1 || size == b[i]), "the shapes do not broadcast");
    size = broadcast_size(size, b[i]);
  }
  return shape;
}

Shape broadcast_shape(const Tensors& operands) {
  Shape shape;
  for (const Tensor x : operands) shape = broadcast_shape(shape, x.shape());
  return shape;
}

Shape sizes_between(Tensor x, int64_t first, int64_t last) {
  require(first >= 0 && first <= last && last <= x.rank(), "the tensor has too few axes");
  return {x.shape().begin() + first, x.shape().begin() + last};
}

Shape resized(Tensor x, int64_t axis, Dim size) {
  Shape shape = x.shape();
  shape[static_cast<size_t>(wrap_axis(axis, x.rank()))] = size;
  return shape;
}

Tensor reshape(Tensor x, Shape shape) {
  shape = with_inferred_size(std::move(shape), x.numel());
  if (same(shape, x.shape())) return x;
  if (const Args* earlier = made_by("aten::view", x)) {
    // With dynamic sizes, a target may find two simple steps cheaper than one.
    const Tensor original((*earlier)[0].value());
    if (same(shape, original.shape())) return original;
    if (static_sizes(shape)) x = original;
  }
  return primitive("aten::view", {cast(x, x.dtype()), shape}, {x.dtype(), shape});
}

Tensor unsqueeze(Tensor x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + wrap_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Tensor squeeze(Tensor x, int64_t axis) { return reshape(x, without(x.shape(), x.wrap(axis))); }

Tensor flatten(Tensor x, int64_t first, int64_t last) {
  if (x.rank() == 0) return reshape(x, {1});
  first = x.wrap(first);
  last = x.wrap(last);
  require(first <= last, "the first axis to merge comes after the last");
  Shape shape = resized(x, first, product(sizes_between(x, first, last + 1)));
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshape(x, shape);
}

Tensor along(Tensor vector, int64_t axis, int64_t rank) {
  Shape shape(static_cast<size_t>(rank - wrap_axis(axis, rank)), 1);
  shape[0] = vector.numel();
  return reshape(vector, shape);
}

Tensor permute(Tensor x, Ints axes) {
  for (int64_t& axis : axes) axis = x.wrap(axis);
  const Ints identity = axis_range(0, x.rank());
  require(std::is_permutation(axes.begin(), axes.end(), identity.begin(), identity.end()),
          "the axes are no permutation");
  if (const Args* earlier = made_by("aten::permute", x)) {
    for (int64_t& axis : axes)
      axis = (*earlier)[1].items()[static_cast<size_t>(axis)].dim().constant_term();
    x = Tensor((*earlier)[0].value());
  }
  Shape shape;
  Ints moved;
  for (const int64_t axis : axes) {
    shape.push_back(x.size(axis));
    if (!x.size(axis).is(1)) moved.push_back(axis);
  }
  if (axes == identity) return x;
  if (std::is_sorted(moved.begin(), moved.end()) && static_sizes(shape)) return reshape(x, shape);
  return primitive("aten::permute", {x, axes}, {x.dtype(), shape});
}

Tensor transpose(Tensor x, int64_t a, int64_t b) {
  if (x.wrap(a) == x.wrap(b)) return x;
  Ints axes = axis_range(0, x.rank());
  std::swap(axes[static_cast<size_t>(x.wrap(a))], axes[static_cast<size_t>(x.wrap(b))]);
  return permute(x, axes);
}

Tensor move_axis(Tensor x, int64_t from, int64_t to) {
  if (x.wrap(from) == x.wrap(to)) return x;
  Ints axes = axis_range(0, x.rank());
  axes.erase(axes.begin() + x.wrap(from));
  axes.insert(axes.begin() + x.wrap(to), x.wrap(from));
  return permute(x, axes);
}

Tensor expand(Tensor x, Shape shape) {
  const auto rank = static_cast<int64_t>(shape.size());
  require(rank >= x.rank(), "expanding cannot drop axes");
  for (int64_t axis = -x.rank(); axis < 0; ++axis) {
    Dim& size = shape[static_cast<size_t>(rank + axis)];
    if (size.is(-1)) size = x.size(axis);
    require(possibly(x.size(axis) == 1 || x.size(axis) == size), "only an axis of size 1 expands");
  }
  if (product(shape).is(x.numel()) && !x.numel().is(0)) return reshape(x, shape);
  return primitive("aten::expand", {cast(x, x.dtype()), shape}, {x.dtype(), shape});
}

Tensor slice(Tensor x, int64_t axis, std::optional<Dim> start, std::optional<Dim> end, Dim step) {
  require(possibly(step > 0), "a slice's step must be positive");
  axis = wrap_axis(axis, x.rank());
  const Dim size = x.size(axis);
  const Dim from = start.value_or(0);
  const Dim to = end && possibly(*end < size) ? *end : INT64_MAX;
  const std::optional<Dim> first = clamp_bound(from, size);
  const std::optional<Dim> last = clamp_bound(to, size);
  if (!first || !last) return slice_of_length(x, axis, from, to, step, data_dependent_size(size));
  // A start past the end gives no elements even unclamped. Clamped, it would repeat `size` in the
  // length, which a chain of slices would double each time.
  const Dim begin = surely(from >= 0) && possibly(from < size) ? from : *first;
  const Dim length = ceil_div(max(*last - begin, 0), step);
  // Targets clamp as Python does, so raw bounds spare them the arithmetic on dynamic sizes.
  return slice_of_length(x, axis, first->is_static() ? *first : from,
                         last->is_static() ? *last : to, step, length);
}

Tensor narrow(Tensor x, int64_t axis, Dim start, Dim length, Dim step) {
  axis = wrap_axis(axis, x.rank());
  const Dim size = x.size(axis);
  // Without elements, the end must not fall below the start, where it might count backwards.
  const Dim end = start + (step.is(1) ? length : max((length - 1) * step + 1, 0));
  require(possibly(start >= 0 && length >= 0 && end <= size), "the range lies outside the axis");
  // A bound that is a fixed distance from a dynamic end counts from that end.
  const auto spelled = [&](Dim bound) {
    const Dim from_end = bound - size;
    if (bound.is_static() || !from_end.is_static()) return bound;
    return from_end.is(0) ? Dim(INT64_MAX) : from_end;
  };
  return slice_of_length(x, axis, spelled(start), spelled(end), step, length);
}

Tensor select(Tensor x, int64_t axis, Dim index) {
  axis = wrap_axis(axis, x.rank());
  require(possibly(index < x.size(axis) && index >= -x.size(axis)), "the index is out of range");
  if (is_constant(x) || x.size(axis).is(1)) return select_by_slicing(x, axis, index);
  return primitive("aten::select.int", {x, axis, index}, {x.dtype(), without(x.shape(), axis)});
}

Tensors split(Tensor x, const Shape& lengths, int64_t axis) {
  axis = wrap_axis(axis, x.rank());
  const bool has_empty_part =
      std::any_of(lengths.begin(), lengths.end(), [](Dim n) { return n.is(0); });
  if (is_constant(x) || lengths.size() < 2 || has_empty_part)
    return split_into_slices(x, lengths, axis);
  Types parts;
  for (const Dim length : lengths) parts.push_back({x.dtype(), resized(x, axis, length)});
  return primitive_many("aten::split_with_sizes", {x, lengths, axis}, parts);
}

Tensor cat(Tensors parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  DType dtype = parts[0].dtype();
  for (const Tensor part : parts) dtype = promote_types(dtype, part.dtype());
  // For historical reasons, an empty vector joins tensors of any rank.
  std::erase_if(parts, [](Tensor part) { return same(part.shape(), {0}); });
  if (parts.empty()) return full({0}, 0, dtype);

  const Tensor first = parts[0];
  axis = wrap_axis(axis, first.rank());
  Dim length = 0;
  Tensors kept;
  for (const Tensor part : parts) {
    require(part.rank() == first.rank(), "the parts differ in rank");
    for (const int64_t other : axis_range(0, first.rank())) {
      require(other == axis || possibly(part.size(other) == first.size(other)),
              "the parts differ in shape");
    }
    length = length + part.size(axis);
    if (!part.size(axis).is(0)) kept.push_back(cast(part, dtype));
  }
  if (kept.size() < 2) return kept.empty() ? cast(first, dtype) : kept[0];
  return primitive("aten::cat", {kept, axis}, {dtype, resized(first, axis, length)});
}

Tensor stack(Tensors parts, int64_t axis) {
  for (Tensor& part : parts) part = unsqueeze(part, axis);
  return cat(std::move(parts), axis);
}

Tensor index_select(Tensor x, int64_t axis, Tensor index) {
  axis = wrap_axis(axis, x.rank());
  require(is_integer(index.dtype()), "an index must be an integer");
  Shape shape = without(x.shape(), axis);
  shape.insert(shape.begin() + axis, index.shape().begin(), index.shape().end());
  const DType index_dtype = index.dtype() == DType::Int32 ? DType::Int32 : DType::Int64;
  return primitive("aten::index_select", {x, axis, cast(index, index_dtype)}, {x.dtype(), shape});
}

Tensor gather(Tensor x, int64_t axis, Tensor index) {
  if (index.numel().is(0)) return full(index.shape(), 0, x.dtype());
  if (x.rank() == 0) return expand(x, index.shape());
  if (index.rank() == 0) return squeeze(gather(x, axis, flatten(index)), 0);
  require(x.rank() == index.rank(), "the index differs in rank");
  return primitive("aten::gather", {x, x.wrap(axis), cast(index, DType::Int64)},
                   {x.dtype(), index.shape()});
}

void add_core_shape_rules(RuleSet& rules) {
  rules.define("aten::view", reshape);
  rules.define("aten::permute", permute);
  rules.define("aten::expand",
               [](Tensor x, Shape shape, bool) { return expand(x, std::move(shape)); });
  rules.define("aten::slice.Tensor", slice);
  rules.define("aten::select.int", select);
  rules.add("aten::select.int", select_by_slicing).also_complex();
  rules.define("aten::split_with_sizes", split);
  rules.add("aten::split_with_sizes", split_into_slices).also_complex();
  rules.define("aten::cat", cat);
  rules.define("aten::index_select", index_select_vector);
  rules.define("aten::gather",
               [](Tensor x, int64_t axis, Tensor index, bool) { return gather(x, axis, index); });
}

}  // namespace pt2c
