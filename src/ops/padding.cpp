#include "ops/padding.h"

#include <algorithm>

#include "ops/ops.h"

namespace pt2c {
namespace {

/// Applies the negative amounts of `pad`, and leaves the others in it.
Tensor crop(Tensor x, Shape& pad) {
  for (const auto& [axis, before, after] : margins_of(x, pad))
    x = narrow(x, axis, -min(before, 0), x.size(axis) + min(before, 0) + min(after, 0));
  for (Dim& amount : pad) amount = max(amount, 0);
  return x;
}

Tensor pad_by_joining(Tensor x, const Shape& pad, Scalar value) {
  for (const Margin& margin : margins_of(x, pad)) {
    const auto border = [&](Dim n) { return full(resized(x, margin.axis, n), value, x.dtype()); };
    x = cat({border(margin.before), x, border(margin.after)}, margin.axis);
  }
  return x;
}

/// The primitive does not crop, and its value has the dtype of `x`.
Tensor pad_constant(Tensor x, Shape pad, Scalar value) {
  x = crop(x, pad);
  if (margins_of(x, pad).empty()) return x;
  if (x.numel().is(0)) return full(padded_shape(x, pad), value, x.dtype());
  if (known_elements(x)) return pad_by_joining(x, pad, value);
  return primitive("aten::constant_pad_nd", {x, pad, cast(value, x.dtype())},
                   {x.dtype(), padded_shape(x, pad)});
}

/// `source` maps places, which may lie outside the axis, to those from 0 to `last`.
Tensor pad_by_indexing(Tensor x, const Shape& pad, Tensor (*source)(Tensor places, Dim last)) {
  for (const auto& [axis, before, after] : margins_of(x, pad)) {
    const Dim size = x.size(axis);
    x = index_select(x, axis, source(iota(size + before + after, -before), size - 1));
  }
  return x;
}

Tensor pad_reflect(Tensor x, const Shape& pad) {
  return pad_by_indexing(x, pad,
                         [](Tensor places, Dim last) { return last - abs(abs(places) - last); });
}

Tensor pad_replicate(Tensor x, const Shape& pad) {
  return pad_by_indexing(x, pad,
                         [](Tensor places, Dim last) { return clamp_between(places, 0, last); });
}

Tensor pad_circular(Tensor x, Shape pad) {
  x = crop(x, pad);
  for (const auto& [axis, before, after] : margins_of(x, pad))
    x = cat({narrow(x, axis, x.size(axis) - before, before), x, narrow(x, axis, 0, after)}, axis);
  return x;
}

constexpr std::string_view kReflections[] = {"aten::reflection_pad1d", "aten::reflection_pad2d",
                                             "aten::reflection_pad3d"};
constexpr std::string_view kReplications[] = {"aten::replication_pad1d", "aten::replication_pad2d",
                                              "aten::replication_pad3d"};

Tensor pad_in_mode(Tensor x, const Shape& pad, std::string_view mode, MaybeTensor value) {
  if (mode == "constant") return pad_constant(x, pad, value.value_or(0));
  if (mode == "circular") return pad_circular(x, pad);
  require(mode == "reflect" || mode == "replicate", "its mode is unknown");
  const size_t axes = pad.size() / 2;
  require(axes >= 1 && axes <= std::size(kReflections), "this mode pads one to three axes");
  return call((mode == "reflect" ? kReflections : kReplications)[axes - 1], {x, pad});
}

Tensor pad_sequence(Tensors sequences, bool batch_first, Scalar value, std::string_view side) {
  Dim longest = 0;
  for (const Tensor x : sequences) longest = max(longest, x.size(0));
  for (Tensor& x : sequences) {
    require(x.rank() > 0, "a sequence needs an axis");
    Shape pad(2 * x.shape().size(), 0);
    pad[pad.size() - (side == "left" ? 2 : 1)] = longest - x.size(0);
    x = pad_constant(cast(x, sequences[0].dtype()), pad, value);
  }
  return stack(sequences, batch_first ? 0 : 1);
}

}  // namespace

std::vector<Margin> margins_of(Tensor x, const Shape& pad) {
  require(pad.size() % 2 == 0 && pad.size() / 2 <= x.shape().size(),
          "padding needs two amounts for each of the last axes");
  std::vector<Margin> margins;
  int64_t axis = x.rank() - 1;
  for (size_t i = 0; i < pad.size(); i += 2, --axis) {
    if (!pad[i].is(0) || !pad[i + 1].is(0)) margins.push_back({axis, pad[i], pad[i + 1]});
  }
  return margins;
}

Shape padded_shape(Tensor x, const Shape& pad) {
  Shape shape = x.shape();
  for (const auto& [axis, before, after] : margins_of(x, pad))
    shape[static_cast<size_t>(axis)] = x.size(axis) + before + after;
  return shape;
}

void add_padding_rules(RuleSet& rules) {
  rules.define("aten::constant_pad_nd", pad_constant);
  rules.add("aten::constant_pad_nd", pad_by_joining).also_complex();
  for (const std::string_view op : kReflections) rules.add(op, pad_reflect).also_complex();
  for (const std::string_view op : kReplications) rules.add(op, pad_replicate).also_complex();
  rules.add("aten::_pad_circular", pad_circular).also_complex();
  rules.add("aten::pad", pad_in_mode).also_complex();
  rules.add("aten::pad_sequence", pad_sequence).also_complex();
}

}  // namespace pt2c
