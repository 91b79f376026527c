// Cutting a tensor into parts, and joining parts.

#include "ops/split_join.h"

#include "ops/ops.h"

namespace pt2c {
namespace {

int64_t part_count(Dim count) {
  constexpr int64_t kMostParts = 1 << 20;
  const int64_t parts = fixed(count, "the number of parts");
  require(parts >= 0 && parts <= kMostParts, "the number of parts is out of range");
  return parts;
}

Tensors split_by_length(Tensor x, Dim length, int64_t axis) {
  if (x.size(axis).is(0)) return {x};
  return split_evenly(x, length, part_count(ceil_div(x.size(axis), length)), axis);
}

/// There may be fewer parts than asked for.
Tensors chunk(Tensor x, int64_t chunks, int64_t axis) {
  const Dim size = x.size(axis);
  const Dim length = ceil_div(size, chunks);
  if (size.is_static() && !size.is(0)) return split_by_length(x, length, axis);
  return split_evenly(x, length, part_count(chunks), axis);
}

/// The first parts are longer by one, if the size does not divide.
Tensors split_in_sections(Tensor x, Dim sections, int64_t axis) {
  Shape lengths;
  for (const int64_t i : axis_range(0, part_count(sections)))
    lengths.push_back((x.size(axis) + sections - 1 - i) / sections);
  return split(x, lengths, axis);
}

Tensors split_at(Tensor x, const Shape& places, int64_t axis) {
  Tensors parts;
  Dim start = 0;
  for (const Dim end : places) {
    parts.push_back(slice(x, axis, start, end));
    start = end;
  }
  parts.push_back(slice(x, axis, start, {}));
  return parts;
}

Tensors split_by_tensor(Tensor x, Tensor places, int64_t axis) {
  if (places.rank() == 0) return split_in_sections(x, to_size(places), axis);
  Shape sizes;
  for (const int64_t i : axis_range(0, part_count(places.size(0))))
    sizes.push_back(to_size(select(places, 0, i)));
  return split_at(x, sizes, axis);
}

Tensors unbind(Tensor x, int64_t axis) {
  Tensors parts;
  for (const int64_t i : axis_range(0, part_count(x.size(axis))))
    parts.push_back(select(x, axis, i));
  return parts;
}

/// A vector is cut along its only axis.
void add_axis_split(RuleSet& rules, std::string_view sections, std::string_view places,
                    int64_t axis) {
  const auto of = [axis](Tensor x) { return x.rank() == 1 ? 0 : axis; };
  rules.add(sections, [of](Tensor x, Dim n) { return split_in_sections(x, n, of(x)); })
      .also_complex();
  rules.add(places, [of](Tensor x, const Shape& at) { return split_at(x, at, of(x)); })
      .also_complex();
}

Tensor hstack(const Tensors& parts) {
  const Tensors raised = call_many("aten::atleast_1d.Sequence", {parts});
  return cat(raised, !raised.empty() && raised[0].rank() == 1 ? 0 : 1);
}

Tensor vstack(const Tensors& parts) {
  return cat(call_many("aten::atleast_2d.Sequence", {parts}), 0);
}

Tensor dstack(const Tensors& parts) {
  return cat(call_many("aten::atleast_3d.Sequence", {parts}), 2);
}

Tensor column_stack(Tensors parts) {
  for (Tensor& part : parts) {
    if (part.rank() < 2) part = reshape(part, {part.numel(), 1});
  }
  return cat(parts, 1);
}

/// Pads each part to a multiple of `chunks` along `axis`, and joins them chunk by chunk.
Tensor chunk_cat(Tensors parts, int64_t axis, int64_t chunks) {
  require(!parts.empty(), "there is nothing to concatenate");
  axis = parts[0].wrap(axis);
  for (Tensor& part : parts) {
    const Dim length = ceil_div(part.size(axis), chunks);
    const Shape padding = resized(part, axis, length * chunks - part.size(axis));
    Shape shape = sizes_between(part, 0, axis);
    shape.insert(shape.end(),
                 {chunks, length * product(sizes_between(part, axis + 1, part.rank()))});
    part = reshape(cat({part, full(padding, 0, part.dtype())}, axis), shape);
  }
  return cat(parts, -1);
}

Tensors meshgrid(Tensors vectors, std::string_view indexing) {
  const bool is_swapped = indexing == "xy" && vectors.size() > 1;
  if (is_swapped) std::swap(vectors[0], vectors[1]);
  Shape shape;
  for (const Tensor vector : vectors) shape.push_back(vector.numel());
  Tensors grids;
  for (const Tensor vector : vectors)
    grids.push_back(expand(along(vector, std::ssize(grids), std::ssize(shape)), shape));
  if (is_swapped) std::swap(grids[0], grids[1]);
  return grids;
}

Tensor cartesian_prod(const Tensors& vectors) {
  if (vectors.size() == 1) return vectors[0];
  return flatten(stack(meshgrid(vectors, "ij"), -1), 0, -2);
}

Tensor block_diag(const Tensors& parts) {
  Tensors blocks = call_many("aten::atleast_2d.Sequence", {parts});
  Dim after = 0;
  for (const Tensor block : blocks) after = after + block.size(1);
  Dim before = 0;
  for (Tensor& block : blocks) {
    const Dim width = block.size(1);
    after = after - width;
    block = call("aten::constant_pad_nd", {block, Shape{before, after}});
    before = before + width;
  }
  return cat(blocks, 0);
}

void add_splits(RuleSet& rules) {
  for (const std::string_view op :
       {"aten::split.Tensor", "aten::split_copy.Tensor", "aten::unsafe_split.Tensor"}) {
    rules.add(op, split_by_length).also_complex();
  }
  for (const std::string_view op : {"aten::split", "aten::split.sizes",
                                    "aten::split_with_sizes_copy", "aten::unsafe_split_with_sizes"})
    rules.alias(op, "aten::split_with_sizes");
  rules.add("aten::chunk", chunk).also_complex();
  rules.alias("aten::unsafe_chunk", "aten::chunk");
  rules.add("aten::tensor_split.sections", split_in_sections).also_complex();
  rules.add("aten::tensor_split.indices", split_at).also_complex();
  rules.add("aten::tensor_split.tensor_indices_or_sections", split_by_tensor).also_complex();
  add_axis_split(rules, "aten::vsplit.int", "aten::vsplit.array", 0);
  add_axis_split(rules, "aten::hsplit.int", "aten::hsplit.array", 1);
  add_axis_split(rules, "aten::dsplit.int", "aten::dsplit.array", 2);
  rules.add("aten::unbind.int", unbind).also_complex();
  rules.alias("aten::unbind_copy.int", "aten::unbind.int");
}

void add_joins(RuleSet& rules) {
  rules.alias("aten::concat", "aten::cat");
  rules.alias("aten::concatenate", "aten::cat");
  rules.add("aten::stack", stack).also_complex();
  rules.alias("aten::_stack", "aten::stack");
  rules.add("aten::hstack", hstack).also_complex();
  rules.add("aten::vstack", vstack).also_complex();
  rules.alias("aten::row_stack", "aten::vstack");
  rules.add("aten::dstack", dstack).also_complex();
  rules.add("aten::column_stack", column_stack).also_complex();
  rules.add("aten::_chunk_cat", chunk_cat).also_complex();
  rules.add("aten::meshgrid.indexing", meshgrid).also_complex();
  rules.add("aten::meshgrid", [](const Tensors& vectors) { return meshgrid(vectors, "ij"); })
      .also_complex();
  rules.add("aten::cartesian_prod", cartesian_prod).also_complex();
  rules.add("aten::block_diag", block_diag).also_complex();
}

}  // namespace

Tensors split_evenly(Tensor x, Dim length, int64_t count, int64_t axis) {
  require(count > 0, "there must be at least one part");
  Shape lengths(static_cast<size_t>(count), length);
  lengths.back() = x.size(axis) - length * (count - 1);
  return split(x, lengths, axis);
}

void add_split_join_rules(RuleSet& rules) {
  add_splits(rules);
  add_joins(rules);
}

}  // namespace pt2c
