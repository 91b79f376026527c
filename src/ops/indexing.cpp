// Reading and writing the elements that integer tensors or masks pick.

#include "ops/indexing.h"

#include <algorithm>

#include "ir/facts.h"
#include "ops/core/check.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

bool is_mask(Tensor index) { return is_bool(index.dtype()) || index.dtype() == DType::UInt8; }

Tensor from_start(Tensor index, Dim size) {
  return facts_of(index).low >= 0 ? index : where(index < 0, index + size, index);
}

void check_below(Tensor index, Dim size, std::string_view condition) {
  check(!any(flatten((index < 0) | (index >= size)), {0}), condition);
}

/// A tensor and its indices, brought into the form that the primitives take.
class Subscript {
 public:
  Subscript(Tensor x, const Indices& given) : operand(x) {
    for (const MaybeTensor& index : given) {
      const auto axis = std::ssize(indices);
      require(axis < operand.rank(), "there are more indices than axes");
      if (index && is_mask(*index)) {
        indices.emplace_back(merge_masked_axes(axis, *index));
      } else {
        indices.push_back(index ? cast(*index, DType::Int64) : MaybeTensor());
      }
      if (index) axes_.push_back(axis);
    }
    require(!axes_.empty(), "there is no index");
    indices.resize(static_cast<size_t>(axes_.back() + 1));
    // Indexed axes that are not adjacent come first in the result.
    is_gapped_ = axes_.back() - axes_.front() >= std::ssize(axes_);
    if (!is_gapped_) return;
    operand = call("aten::movedim.intlist", {operand, axes_, axis_range(0, std::ssize(axes_))});
    std::erase_if(indices, [](const MaybeTensor& index) { return !index; });
  }

  Shape picked_shape() const {
    const IndexRun run(indices);
    Shape shape = operand.shape();
    const auto at = shape.erase(shape.begin() + run.first_axis, shape.begin() + run.last_axis + 1);
    shape.insert(at, run.shape.begin(), run.shape.end());
    return shape;
  }

  /// Undoes what made `operand` from a tensor of `shape`.
  Tensor restore(Tensor x, const Shape& shape) const {
    if (is_gapped_) x = call("aten::movedim.intlist", {x, axis_range(0, std::ssize(axes_)), axes_});
    return reshape(x, shape);
  }

  Tensor operand;
  Indices indices;

 private:
  Tensor merge_masked_axes(int64_t axis, Tensor mask) {
    require(mask.rank() > 0, "a mask needs an axis");
    operand = flatten(operand, axis, axis + mask.rank() - 1);
    return flatten(call("aten::nonzero", {flatten(mask)}));
  }

  Ints axes_;
  bool is_gapped_ = false;
};

/// One index, which is not negative, into the merged axes of the run.
Tensor merged_index(Tensor x, const IndexRun& run) {
  Tensor merged = from_start(run.tensors[0], x.size(run.first_axis));
  for (size_t i = 1; i < run.tensors.size(); ++i) {
    const Dim size = x.size(run.first_axis + static_cast<int64_t>(i));
    const Tensor index = from_start(run.tensors[i], size);
    // Otherwise it would name a place in another row.
    if (!is_constant(run.tensors[i])) check_below(index, size, "each index is in range");
    merged = merged * size + index;
  }
  return merged;
}

Tensor index_by_merging(Tensor x, const Indices& indices) {
  const IndexRun run(indices);
  return index_select(flatten(x, run.first_axis, run.last_axis), run.first_axis,
                      merged_index(x, run));
}

Tensor index_get(Tensor x, const Indices& indices) {
  const Subscript at(x, indices);
  const IndexRun run(at.indices);
  if (std::all_of(run.tensors.begin(), run.tensors.end(), is_constant) &&
      (run.tensors.size() > 1 || known_elements(x))) {
    return index_by_merging(at.operand, at.indices);
  }
  return primitive("aten::index.Tensor", {at.operand, at.indices}, {x.dtype(), at.picked_shape()});
}

/// The index for `scatter` that moves whole slices of `source` as the vector `index` says.
Tensor slice_index(Tensor index, int64_t axis, Tensor source) {
  if (source.rank() == 0) return reshape(index, {});
  return expand(along(index, axis, source.rank()), source.shape());
}

Tensor put_by_scattering(Tensor x, const Indices& indices, Tensor values, bool accumulates) {
  const IndexRun run(indices);
  const int64_t axis = run.first_axis;
  const Tensor merged = flatten(x, axis, run.last_axis);
  const Tensor source = reshape(values, resized(merged, axis, product(run.shape)));
  const Tensor index = slice_index(merged_index(x, run), axis, source);
  const std::string_view op = accumulates ? "aten::scatter_add" : "aten::scatter.src";
  return reshape(call(op, {merged, axis, index, source}), x.shape());
}

/// Where one mask picks places that all get the same values, no size depends on the data.
MaybeTensor put_by_choosing(Tensor x, Indices indices, Tensor values, bool accumulates) {
  while (!indices.empty() && !indices.back()) indices.pop_back();
  const auto is_given = [](const MaybeTensor& index) { return index.has_value(); };
  if (std::count_if(indices.begin(), indices.end(), is_given) != 1) return std::nullopt;
  Tensor mask = indices.back().value_or(x);
  const int64_t trailing = x.rank() - (std::ssize(indices) - 1) - mask.rank();
  if (!is_mask(mask) || values.rank() > trailing) return std::nullopt;
  for (int64_t i = 0; i < trailing; ++i) mask = unsqueeze(mask, -1);
  return where(cast(mask, DType::Bool), accumulates ? x + values : values, x);
}

Tensor index_put(Tensor x, const Indices& indices, Tensor values, bool accumulates) {
  values = cast(values, x.dtype());
  const Shape sizes = values.shape();
  const auto leading = std::find_if(sizes.begin(), sizes.end(), [](Dim n) { return !n.is(1); });
  const Tensor bare = reshape(values, {leading, sizes.end()});
  if (const MaybeTensor chosen = put_by_choosing(x, indices, bare, accumulates)) return *chosen;
  const Subscript at(x, indices);
  const Shape shape = at.picked_shape();
  if (product(shape).is(0)) return x;
  values = expand(sizes.size() > shape.size() ? bare : values, shape);
  return at.restore(primitive("aten::index_put", {at.operand, at.indices, values, accumulates},
                              {x.dtype(), at.operand.shape()}),
                    x.shape());
}

Tensor index_put_impl(Tensor x, const Indices& indices, Tensor values, bool accumulates,
                      bool /*unsafe*/) {
  return index_put(x, indices, values, accumulates);
}

Tensor index_copy(Tensor x, int64_t axis, Tensor index, Tensor source) {
  if (x.rank() == 0) return reshape(index_copy(flatten(x), 0, index, source), {});
  Indices indices(static_cast<size_t>(x.wrap(axis)));
  indices.emplace_back(flatten(index));
  return index_put(x, indices, source, false);
}

Tensor index_add(Tensor x, int64_t axis, Tensor index, Tensor source, Scalar alpha) {
  if (!is_exactly(alpha, 1)) source = source * cast(alpha, x.dtype());
  return call("aten::scatter_add", {x, axis, slice_index(index, axis, source), source});
}

Tensor index_reduce(Tensor x, int64_t axis, Tensor index, Tensor source, std::string_view reduce,
                    bool includes_self) {
  return call("aten::scatter_reduce.two",
              {x, axis, slice_index(index, axis, source), source, reduce, includes_self});
}

Tensor take(Tensor x, Tensor index) { return index_get(flatten(x), {index}); }

Tensor put(Tensor x, Tensor index, Tensor source, bool accumulates) {
  return reshape(index_put(flatten(x), {flatten(index)}, flatten(source), accumulates), x.shape());
}

Tensor take_along_dim(Tensor x, Tensor index, std::optional<int64_t> dim) {
  if (!dim) return take(x, flatten(index));
  if (x.rank() == 0) return x;
  const auto axis = static_cast<size_t>(x.wrap(*dim));
  Shape shape = broadcast_shape(resized(x, *dim, 1), resized(index, *dim, 1));
  shape[axis] = x.size(*dim);
  x = expand(x, shape);
  shape[axis] = index.size(*dim);
  return gather(x, *dim, expand(from_start(index, x.size(*dim)), shape));
}

/// The indices of `_unsafe_masked_index` may be out of range wherever its mask is false.
Indices clamped(Tensor x, Indices indices) {
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Dim size = x.size(static_cast<int64_t>(axis));
    if (MaybeTensor& index = indices[axis]) index = clamp_between(*index, -size, size - 1);
  }
  return indices;
}

Tensor masked_index(Tensor x, Tensor mask, const Indices& indices, Scalar fill) {
  if (x.numel().is(0)) return full(Subscript(x, indices).picked_shape(), fill, x.dtype());
  return where(mask, index_get(x, clamped(x, indices)), cast(fill, x.dtype()));
}

Tensor masked_accumulate(Tensor x, Tensor mask, const Indices& indices, Tensor values) {
  if (x.numel().is(0)) return x;
  return index_put(x, clamped(x, indices), where(mask, values, cast(0, values.dtype())), true);
}

/// The other arguments only shape the gradient.
Tensor embedding(Tensor weight, Tensor index, Dim /*padding*/, bool /*scales*/, bool /*sparse*/) {
  return index_select(weight, 0, index);
}

Tensor embedding_renorm(Tensor weight, Tensor index, double largest, double order) {
  constexpr double kEpsilon = 1e-7;
  const Tensor rows = index_get(weight, {flatten(index)});
  const Tensor norms = call("aten::linalg_vector_norm", {rows, order, Ints{1}, true});
  const Tensor scaled = where(norms > largest, rows * (largest / (norms + kEpsilon)), rows);
  return index_put(weight, {flatten(index)}, scaled, false);
}

Tensor one_hot(Tensor x, Dim classes) {
  if (classes.is(-1)) classes = to_size(amax(x, axis_range(0, x.rank()))) + 1;
  check_below(x, classes, "the classes of one_hot are in range");
  return cast(unsqueeze(x, -1) == iota(classes), DType::Int64);
}

}  // namespace

IndexRun::IndexRun(const Indices& indices) {
  for (const MaybeTensor& index : indices) {
    if (index) tensors.push_back(*index);
  }
  first_axis = std::ssize(indices) - std::ssize(tensors);
  last_axis = std::ssize(indices) - 1;
  shape = broadcast_shape(tensors);
}

void add_indexing_rules(RuleSet& rules) {
  rules.define("aten::index.Tensor", index_get);
  rules.add("aten::index.Tensor", index_by_merging).also_complex();
  rules.alias("aten::_unsafe_index.Tensor", "aten::index.Tensor");
  rules.define("aten::index_put", index_put);
  rules.add("aten::index_put", put_by_scattering).also_complex();
  rules.alias("aten::_unsafe_index_put", "aten::index_put");
  rules.add("aten::_index_put_impl", index_put_impl).also_complex();
  for (const std::string_view op :
       {"aten::index_copy", "aten::index_fill.int_Scalar", "aten::index_fill.int_Tensor"})
    rules.add(op, index_copy).also_complex();
  rules.add("aten::index_add", index_add).also_complex();
  rules.add("aten::index_reduce", index_reduce);
  rules.add("aten::take", take).also_complex();
  rules.add("aten::put", put).also_complex();
  rules.add("aten::take_along_dim", take_along_dim).also_complex();
  rules.add("aten::_unsafe_masked_index", masked_index).also_complex();
  rules.add("aten::_unsafe_masked_index_put_accumulate", masked_accumulate).also_complex();
  rules.add("aten::embedding", embedding).also_complex();
  rules.add("aten::embedding_renorm", embedding_renorm, Promote::Halves);
  rules.add("aten::one_hot", one_hot);
}

}  // namespace pt2c
