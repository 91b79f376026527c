#include "lowering/fewer_axes.h"

#include <algorithm>

#include "base/text.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "schema/operator.h"

namespace pt2c {
namespace {

/// With leading axes of size 1, up to `rank`.
Shape aligned_shape(Tensor x, size_t rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

/// `shapes` broadcast to the last of them. Merges the neighbouring axes along which the same ones
/// grow.
std::vector<Shape> merged_alike(const std::vector<Shape>& shapes) {
  std::vector<Shape> merged(shapes.size());
  std::vector<bool> last_growth;
  for (size_t axis = 0; axis < shapes.back().size(); ++axis) {
    if (shapes.back()[axis].is(1)) continue;
    std::vector<bool> growth;
    for (const Shape& shape : shapes) growth.push_back(!shape[axis].is(shapes.back()[axis]));
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (growth != last_growth) merged[i].emplace_back(1);
      merged[i].back() = merged[i].back() * shapes[i][axis];
    }
    last_growth = growth;
  }
  return merged;
}

/// Whether a size that broadcasts turns out to be 1 only at run time.
bool broadcasts_late(const Shape& from, const Shape& to) {
  return !std::ranges::equal(from, to, [](Dim a, Dim b) { return a.is(b) || a.is(1); });
}

Tensor expanded(Tensor x, const Shape& shape, int64_t highest) {
  const Shape given = aligned_shape(x, shape.size());
  const std::vector<Shape> merged = merged_alike({given, shape});
  if (std::ssize(merged[1]) <= highest && !broadcasts_late(given, shape))
    return reshape(expand(reshape(x, merged[0]), merged[1]), shape);
  for (size_t axis = shape.size(); axis-- > 0;) {
    const auto at = static_cast<ptrdiff_t>(axis);
    const Dim before = product({given.begin(), given.begin() + at});
    const Dim after = product({shape.begin() + at + 1, shape.end()});
    x = expand(reshape(x, {before, given[axis], after}), {before, shape[axis], after});
  }
  return reshape(x, shape);
}

Tensor elementwise(const Operator& op, Args args, const Type& result, int64_t highest) {
  std::vector<Shape> shapes;
  bool is_late = false;
  for_each_value(args, [&](ValueId id) {
    shapes.push_back(aligned_shape(Tensor(id), result.shape.size()));
    is_late = is_late || broadcasts_late(shapes.back(), result.shape);
  });
  shapes.push_back(result.shape);
  const std::vector<Shape> merged = merged_alike(shapes);
  const bool fits = !is_late && std::ssize(merged.back()) <= highest;
  size_t next = 0;
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (!leaf.value()) return;
      const Tensor x(leaf.value());
      const Shape& shape = merged[next++];
      if (x.rank() == 0) return;
      leaf = fits ? reshape(x, shape) : flatten(x.numel().is(1) ? x : expand(x, result.shape));
    });
  }
  const Shape shape = fits ? merged.back() : Shape{product(result.shape)};
  return reshape(primitive(op.name, std::move(args), {result.dtype, shape}), result.shape);
}

Tensor permuted(Tensor x, Ints axes, const Shape& result, int64_t highest) {
  // Axes of size 1 are left out, and neighbours that stay neighbours are merged.
  std::erase_if(axes, [&](int64_t axis) { return x.size(axis).is(1); });
  Ints in_order = axes;
  std::ranges::sort(in_order);
  Shape shape;
  Ints leaders;
  for (size_t i = 0; i < in_order.size(); ++i) {
    const auto place = std::ranges::find(axes, in_order[i]);
    if (i == 0 || place == axes.begin() || place[-1] != in_order[i - 1]) {
      shape.emplace_back(1);
      leaders.push_back(in_order[i]);
    }
    shape.back() = shape.back() * x.size(in_order[i]);
  }
  Ints order;
  for (const int64_t axis : axes) {
    if (const auto place = std::ranges::find(leaders, axis); place != leaders.end())
      order.push_back(place - leaders.begin());
  }
  x = reshape(x, shape);
  if (x.rank() <= highest) return reshape(permute(x, order), result);
  // Puts the first axis that is out of place where it belongs, which merges it with a neighbour.
  const int64_t to = order[0] == 0 ? 1 : 0;
  const int64_t from = order[to];
  const Shape blocks{product(sizes_between(x, 0, to)), product(sizes_between(x, to, from)),
                     x.size(from), product(sizes_between(x, from + 1, x.rank()))};
  std::rotate(shape.begin() + to, shape.begin() + from, shape.begin() + from + 1);
  for (int64_t& axis : order) axis = axis == from ? to : axis + (axis >= to && axis < from ? 1 : 0);
  const Tensor moved = reshape(transpose(reshape(x, blocks), 1, 2), shape);
  return permuted(moved, order, result, highest);
}

/// `[before, along, after]`, where `along` has the `count` axes from `axis` on.
Shape around(const Shape& shape, int64_t axis, int64_t count = 1) {
  return {product({shape.begin(), shape.begin() + axis}),
          product({shape.begin() + axis, shape.begin() + axis + count}),
          product({shape.begin() + axis + count, shape.end()})};
}

/// For an operator whose first argument is a tensor or a list, and which works along one axis.
Tensors along_one_axis(const Operator& op, Args args, const Types& results, size_t axis_at) {
  const Tensor first = tensor_of(args[0].is(Arg::Kind::List) ? args[0].items()[0] : args[0]);
  const int64_t axis = first.wrap(args[axis_at].dim().constant_term());
  args[0].replace_leaves([&](Arg& leaf) {
    leaf = reshape(Tensor(leaf.value()), around(Tensor(leaf.value()).shape(), axis));
  });
  args[axis_at] = 1;
  if (op.name == "aten::index_select") args[2] = flatten(tensor_of(args[2]));
  if (is_one_of(op.name, "aten::argmax aten::argmin aten::prod.dim_int")) args[2] = true;
  Types types;
  for (const Type& result : results) {
    const int64_t count = std::ssize(result.shape) - first.rank() + 1;
    types.push_back({result.dtype, around(result.shape, axis, count)});
  }
  Tensors values = primitive_many(op.name, std::move(args), std::move(types));
  for (size_t i = 0; i < values.size(); ++i) values[i] = reshape(values[i], results[i].shape);
  return values;
}

Tensor reduced(const Operator& op, Tensor x, const Ints& axes, const Shape& result) {
  if (axes.back() - axes[0] < std::ssize(axes)) {
    const Tensor blocks = reshape(x, around(x.shape(), axes[0], std::ssize(axes)));
    return reshape(reduction(op.name, blocks, {1}, true), result);
  }
  const Tensor rows = reshape(as_rows(x, axes), {product(result), reduced_count(x, axes)});
  return reshape(reduction(op.name, rows, {1}, true), result);
}

Tensor product_of_batches(Tensor a, Tensor b, const Shape& result) {
  const Shape batch(result.begin(), result.end() - 2);
  const auto as_batch = [&](Tensor x) {
    if (product(sizes_between(x, 0, x.rank() - 2)).is(1))
      return reshape(x, {x.size(-2), x.size(-1)});
    Shape all = batch;
    all.insert(all.end(), {x.size(-2), x.size(-1)});
    return reshape(expand(x, all), {product(batch), x.size(-2), x.size(-1)});
  };
  return reshape(matmul(as_batch(a), as_batch(b)), result);
}

/// For a linear layer, perhaps with more fused into it, and for a norm of the last axes.
Tensor row_by_row(const Operator& op, Args args, const Type& result, int64_t row_axes) {
  const auto as_rows = [&](const Shape& shape) {
    Shape rows(shape.end() - row_axes, shape.end());
    rows.insert(rows.begin(), product({shape.begin(), shape.end() - row_axes}));
    return rows;
  };
  bool is_first = true;
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (!leaf.value() || !std::exchange(is_first, false)) return;
      leaf = reshape(Tensor(leaf.value()), as_rows(Tensor(leaf.value()).shape()));
    });
  }
  return reshape(primitive(op.name, std::move(args), {result.dtype, as_rows(result.shape)}),
                 result.shape);
}

}  // namespace

std::optional<Tensors> in_fewer_axes(const Operator& op, const Args& args, const Types& results,
                                     int64_t highest) {
  if (results.empty() || product(results[0].shape).is(0)) return std::nullopt;
  const Shape& shape = results[0].shape;
  const std::string_view name = op.name == kFused ? args[0].text() : op.name;
  const auto operand = [&](size_t i) { return tensor_of(args[i]); };
  if (op.has_tag("pointwise") ||
      is_one_of(name,
                "aten::_to_copy aten::hardswish aten::_prelu_kernel aten::add.Tensor "
                "aten::sub.Tensor aten::mul.Tensor pt2c::sigmoid_or_nan "
                "quantized_decomposed::quantize_per_tensor "
                "quantized_decomposed::dequantize_per_tensor")) {
    return Tensors{elementwise(op, args, results[0], highest)};
  }
  if (is_one_of(name, "aten::linear pt2c::grouped_linear") && std::ssize(shape) > highest)
    return Tensors{row_by_row(op, args, results[0], 1)};
  if (op.name == kFused) return std::nullopt;
  if (name == "aten::expand") return Tensors{expanded(operand(0), shape, highest)};
  if (name == "aten::permute")
    return Tensors{permuted(operand(0), integers_in(args[1]), shape, highest)};
  if (name == "aten::matmul") return Tensors{product_of_batches(operand(0), operand(1), shape)};
  if (is_one_of(name, "aten::sum.dim_IntList aten::mean.dim aten::amax aten::amin aten::any.dims"))
    return Tensors{reduced(op, operand(0), integers_in(args[1]), shape)};
  if (is_one_of(name,
                "aten::slice.Tensor aten::cat aten::index_select aten::cumsum aten::_softmax "
                "aten::_log_softmax aten::argmax aten::argmin aten::prod.dim_int aten::sort")) {
    return along_one_axis(op, args, results, 1);
  }
  if (is_one_of(name, "aten::split_with_sizes aten::topk"))
    return along_one_axis(op, args, results, 2);
  return std::nullopt;
}

}  // namespace pt2c
