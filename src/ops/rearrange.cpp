// Operators that repeat elements or change their order in a fixed pattern.

#include <algorithm>

#include "ops/ops.h"

namespace pt2c {
namespace {

Shape with_leading_ones(Shape sizes, size_t count) {
  if (sizes.size() < count) sizes.insert(sizes.begin(), count - sizes.size(), 1);
  return sizes;
}

Shape repeated_shape(Tensor x, Shape repeats) {
  for (size_t i = 0; i < repeats.size(); ++i) repeats[i] = repeats[i] * x.shape()[i];
  return repeats;
}

/// The primitive has one count for each axis.
Tensor repeat(Tensor x, Shape repeats) {
  repeats = with_leading_ones(std::move(repeats), x.shape().size());
  x = reshape(x, with_leading_ones(x.shape(), repeats.size()));
  bool only_expands = true;
  for (size_t i = 0; i < repeats.size(); ++i) {
    require(possibly(repeats[i] >= 0), "a count is negative");
    only_expands = only_expands && (repeats[i].is(1) || x.shape()[i].is(1));
  }
  if (only_expands) return expand(x, repeated_shape(x, repeats));
  return primitive("aten::repeat", {x, repeats}, {x.dtype(), repeated_shape(x, repeats)});
}

Tensor repeat_by_expanding(Tensor x, const Shape& repeats) {
  Shape spaced;
  Shape expanded;
  for (size_t i = 0; i < repeats.size(); ++i) {
    spaced.insert(spaced.end(), {1, x.shape()[i]});
    expanded.insert(expanded.end(), {repeats[i], x.shape()[i]});
  }
  return reshape(expand(reshape(x, spaced), expanded), repeated_shape(x, repeats));
}

Tensor repeat_each(Tensor x, Dim count, std::optional<int64_t> dim, std::optional<Dim> /*total*/) {
  if (!dim) x = flatten(x);
  const int64_t axis = wrap_axis(dim.value_or(0), x.rank());
  const Tensor spaced = unsqueeze(x, axis + 1);
  return flatten(expand(spaced, resized(spaced, axis + 1, count)), axis, axis + 1);
}

/// Each `i`, `counts[i]` times. That is how many runs have ended by each place.
Tensor repeated_positions(Tensor counts, std::optional<Dim> total) {
  if (counts.numel().is(0)) return counts;
  const Tensor wide = cast(counts, DType::Int64);
  const Dim length = total ? *total : to_size(sum(wide, {0}));
  const Tensor ends = call("aten::scatter_add", {full({length + 1}, 0, DType::Int64), 0,
                                                 cumsum(wide, 0), full_like(wide, 1)});
  return cast(narrow(cumsum(ends, 0), 0, 0, length), counts.dtype());
}

Tensor repeat_by_counts(Tensor x, Tensor counts, std::optional<int64_t> dim,
                        std::optional<Dim> total) {
  if (counts.numel().is(1)) return repeat_each(x, to_size(counts), dim, total);
  return index_select(dim ? x : flatten(x), dim.value_or(0), repeated_positions(counts, total));
}

Tensor flip_by_indexing(Tensor x, const Ints& axes) {
  for (const int64_t axis : axes)
    x = index_select(x, axis, iota(x.size(axis), x.size(axis) - 1, -1));
  return x;
}

Tensor flip(Tensor x, Ints axes) {
  for (int64_t& axis : axes) axis = x.wrap(axis);
  std::erase_if(axes, [&](int64_t axis) { return surely(x.size(axis) <= 1); });
  if (axes.empty() || known_elements(x)) return flip_by_indexing(x, axes);
  return primitive("aten::flip", {x, axes}, x.type());
}

Tensor rot90(Tensor x, int64_t turns, const Ints& plane) {
  require(plane.size() == 2, "a rotation needs two axes");
  switch ((turns % 4 + 4) % 4) {
    case 1: return transpose(flip(x, {plane[1]}), plane[0], plane[1]);
    case 2: return flip(x, plane);
    case 3: return transpose(flip(x, {plane[0]}), plane[0], plane[1]);
    default: return x;
  }
}

Tensor roll(Tensor x, const Shape& shifts, const Ints& axes) {
  if (x.numel().is(0) || x.numel().is(1)) return x;
  if (axes.empty()) return reshape(roll(flatten(x), shifts, {0}), x.shape());
  require(shifts.size() == axes.size(), "there are not as many shifts as axes");
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = x.size(axes[i]);
    const Dim period = max(size, 1);
    const Dim cut = surely(shifts[i] < 0) ? -shifts[i] % period : size - shifts[i] % period;
    x = cat({narrow(x, axes[i], cut, size - cut), narrow(x, axes[i], 0, cut)}, axes[i]);
  }
  return x;
}

/// Reshapes the last three axes to `parts`, permutes those, and reshapes them to `result`.
Tensor shuffle_image(Tensor x, Shape parts, const Ints& order, const Shape& result) {
  Shape shape = sizes_between(x, 0, x.rank() - 3);
  parts.insert(parts.begin(), product(shape));
  shape.insert(shape.end(), result.begin(), result.end());
  return reshape(permute(reshape(x, parts), order), shape);
}

Tensor pixel_shuffle(Tensor x, Dim factor) {
  const Dim channels = x.size(-3) / (factor * factor);
  return shuffle_image(x, {channels, factor, factor, x.size(-2), x.size(-1)}, {0, 1, 4, 2, 5, 3},
                       {channels, x.size(-2) * factor, x.size(-1) * factor});
}

Tensor pixel_unshuffle(Tensor x, Dim factor) {
  const Dim height = x.size(-2) / factor;
  const Dim width = x.size(-1) / factor;
  return shuffle_image(x, {x.size(-3), height, factor, width, factor}, {0, 1, 3, 5, 2, 4},
                       {x.size(-3) * factor * factor, height, width});
}

Tensor channel_shuffle(Tensor x, Dim groups) {
  const Tensor grouped = call("aten::unflatten.int", {x, 1, Shape{groups, x.size(1) / groups}});
  return reshape(transpose(grouped, 1, 2), x.shape());
}

Tensor unfold(Tensor x, int64_t axis, Dim length, Dim step) {
  if (x.rank() == 0) return narrow(flatten(x), 0, 0, length);
  axis = x.wrap(axis);
  const Dim count = (x.size(axis) - length) / step + 1;
  const Tensor windows =
      step.is(length) ? call("aten::unflatten.int",
                             {narrow(x, axis, 0, count * length), axis, Shape{count, length}})
                      : index_select(x, axis, unsqueeze(iota(count, 0, step), 1) + iota(length));
  return move_axis(windows, axis + 1, -1);
}

}  // namespace

void add_rearrange_rules(RuleSet& rules) {
  rules.define("aten::repeat", repeat);
  rules.add("aten::repeat", repeat_by_expanding).also_complex();
  rules.add("aten::tile", repeat).also_complex();
  rules.add("aten::repeat_interleave.self_int", repeat_each).also_complex();
  rules.add("aten::repeat_interleave.self_Tensor", repeat_by_counts).also_complex();
  rules.add("aten::repeat_interleave.Tensor", repeated_positions);
  rules.define("aten::flip", flip);
  rules.add("aten::flip", flip_by_indexing).also_complex();
  rules.add("aten::flipud", [](Tensor x) { return flip(x, {0}); }).also_complex();
  rules.add("aten::fliplr", [](Tensor x) { return flip(x, {1}); }).also_complex();
  rules.add("aten::rot90", rot90).also_complex();
  rules.add("aten::roll", roll).also_complex();
  rules.add("aten::pixel_shuffle", pixel_shuffle).also_complex();
  rules.add("aten::pixel_unshuffle", pixel_unshuffle).also_complex();
  rules.add("aten::channel_shuffle", channel_shuffle).also_complex();
  rules.alias("aten::native_channel_shuffle", "aten::channel_shuffle");
  rules.add("aten::unfold", unfold).also_complex();
  rules.alias("aten::unfold_copy", "aten::unfold");
}

}  // namespace pt2c
