#include <algorithm>

#include "formats/litert/op.h"
#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/padding.h"

namespace pt2c::litert {
namespace {

/// What the kernel for paddings takes.
constexpr int64_t kHighestRank = 5;

/// Rules that work between reshapes leave runs of them.
Tensor view(Tensor x, const Shape& shape) {
  const std::optional<BuiltinNode> earlier = producer_of(Builder::current().graph(), x.id());
  if (earlier && earlier->name() == "RESHAPE" && static_sizes(shape)) {
    const Tensor source = tensor_of(earlier->inputs()[0]);
    if (quantization_of(source) == quantization_of(x) && !is_state(source)) x = source;
  }
  return same(x.shape(), shape) ? x : reshaping(x, shape).moving().result();
}

Tensor transposed(Tensor x, const Ints& axes) {
  Ints order = axes;
  std::erase_if(order, [&](int64_t axis) { return x.size(axis).is(1); });
  if (std::ranges::is_sorted(order)) return reshape(x, result_types()[0].shape);
  const int version = x.rank() > 5 ? 6 : x.rank() > 4 ? 4 : 1;
  return Op("TRANSPOSE", {x}, {vector_of(to_shape(axes))}).since(version).moving().result();
}

/// Neither XNNPACK nor the GPU has BROADCAST_TO, but both broadcast an operand.
MaybeTensor broadcast_by_arithmetic(Tensor x, const Shape& shape) {
  constexpr DTypeSet kTaken = {DType::Float32, DType::Int32, DType::Bool};
  const std::optional<Ints> sizes = static_sizes(shape);
  if (!sizes || sizes->size() > 4 || !kTaken.contains(x.dtype()) || is_constant(x) ||
      !x.numel().is_static() || product(shape).is(0))
    return {};
  Ints grown = *sizes;
  for (int64_t axis = 1; axis <= x.rank(); ++axis)
    grown.end()[-axis] /= x.size(-axis).constant_term();
  const int64_t count = product(to_shape(grown)).constant_term();
  if (count > 1 << 16) return {};
  const Tensor ones = constant(Ints(count, 1), grown, x.dtype());
  return primitive(is_bool(x.dtype()) ? "aten::logical_and" : "aten::mul.Tensor", {x, ones},
                   {x.dtype(), shape});
}

Tensor broadcast(Tensor x, const Shape& shape) {
  require(shape.size() <= 8, "LiteRT broadcasts at most 8 axes");
  if (product(shape).is(x.numel())) return reshape(x, shape);
  if (const MaybeTensor y = broadcast_by_arithmetic(x, shape)) return *y;
  return Op("BROADCAST_TO", {x}, {vector_of(shape)}).moving().result();
}

Tensor take_range(Tensor x, int64_t axis, Dim start, Dim end, Dim step) {
  // XNNPACK takes a length of 0 for all of the axis.
  if (const Shape shape = result_types()[0].shape; product(shape).is(0))
    return reshape(full({0}, 0, x.dtype()), shape);
  const auto within = [](Dim bound) {
    return bound.is_static() ? std::clamp<int64_t>(bound.constant_term(), -INT32_MAX, INT32_MAX)
                             : bound;
  };
  const auto index = static_cast<size_t>(axis);
  Shape starts(x.shape().size(), 0);
  Shape ends = x.shape();
  Shape steps(x.shape().size(), 1);
  // The sizes that it masks are those of the operand.
  int64_t open_ends = 0;
  for (size_t i = 0; i < ends.size(); ++i) {
    if (ends[i].is_static() || (i == index && !end.is(INT64_MAX))) continue;
    open_ends |= int64_t{1} << i;
    ends[i] = 0;
  }
  starts[index] = within(start);
  if (!end.is(INT64_MAX)) ends[index] = within(end);
  steps[index] = within(step);
  return Op("STRIDED_SLICE", {x}, {vector_of(starts), vector_of(ends), vector_of(steps)})
      .with("end_mask", open_ends)
      .since(x.rank() > 4 ? 4 : 1)
      .moving()
      .result();
}

Tensor join(Tensors parts, int64_t axis) {
  const auto declared =
      std::ranges::find_if(parts, [](Tensor x) { return bool(quantization_of(x)); });
  const Quantization shared = declared != parts.end() ? quantization_of(*declared) : Quantization();
  for (Tensor& part : parts) part = as_quantized(part, shared);
  return Op("CONCATENATION", parts).with("axis", axis).moving().result();
}

MaybeTensor pad(Tensor x, const Shape& amounts, Tensor value) {
  if (x.rank() > kHighestRank) return {};
  Shape margins(2 * x.shape().size(), 0);
  for (const auto& [axis, before, after] : margins_of(x, amounts)) {
    margins[2 * x.wrap(axis)] = before;
    margins[2 * x.wrap(axis) + 1] = after;
  }
  const Tensor table = reshape(vector_of(margins), {x.rank(), 2});
  const Quantization quantization = quantization_of(x);
  const int version = x.rank() > 4 ? 4 : 1;
  if (is_exactly(value, static_cast<double>(quantization.zero)))
    return Op("PAD", {x}, {table}).since(version).moving().result();
  if (is_half(x.dtype()) || is_bool(x.dtype()) || x.dtype() == DType::Float64) return {};
  const Tensor filler = as_quantized(flatten(value), quantization);
  return Op("PADV2", {x}, {table, filler}).since(version).moving().result();
}

/// The runtime holds an input to its static sizes only if the caller resizes it strictly.
Tensor given_size(Tensor input, int64_t axis) {
  return primitive("aten::sym_size.int", {input, axis}, {DType::Int64});
}

Tensor draw(std::string_view builtin, const Shape& shape, DType dtype) {
  return cast(Op(builtin, {vector_of(shape)}).yielding(DType::Float32).result(), dtype);
}

}  // namespace

void add_shape_rules(RuleSet& rules) {
  rules.add("aten::view", view);
  rules.add("aten::permute", transposed);
  rules.add("aten::expand", broadcast);
  rules.add("aten::slice.Tensor", take_range);
  rules.add("aten::cat", join);
  rules.add("aten::constant_pad_nd", pad);
  rules.add("aten::sym_size.int",
            [](Tensor x, int64_t axis) { return select(sizes_of(x, DType::Int64), 0, axis); });
  rules.add(kMeasure, given_size);
  rules.add("aten::arange.start_step", [](Scalar start, Scalar end, Scalar step, DType /*int64*/) {
    return Op("RANGE", {start, end, step}).result();
  });
  rules.add("aten::rand",
            [](const Shape& shape, DType dtype) { return draw("RANDOM_UNIFORM", shape, dtype); });
  rules.add("aten::randn", [](const Shape& shape, DType dtype) {
    return draw("RANDOM_STANDARD_NORMAL", shape, dtype);
  });
}

}  // namespace pt2c::litert
