// Forms that would cost a CPU time or exactness, and that keep a model on its device.

#include "devices/accelerators/rules.h"
#include "devices/accelerators/table.h"
#include "devices/litert/devices.h"
#include "formats/litert/builtins.h"
#include "formats/litert/op.h"
#include "ops/fused.h"
#include "ops/quantized/affine.h"
#include "ops/reduce/axes.h"

namespace pt2c::litert {
namespace {

MaybeTensor any_as_maximum(Tensor x, const Ints& axes, bool keep_axes) {
  if (accelerators::device_has("REDUCE_ANY", DType::Bool) || x.rank() > 4) return {};
  const Tensor largest = primitive(accelerators::kLargestOrAny, {cast(x, DType::Float32), axes},
                                   {DType::Float32, reduced_shape(x, axes, true)});
  return reshape(largest > 0, reduced_shape(x, axes, keep_axes));
}

/// A NaN comes first, as in PyTorch.
Tensor position_of_largest(Tensor x, int64_t axis) {
  if (facts_of(x).may_be_nan) x = where(isnan(x), INFINITY, x);
  const Tensor place = Op("ARG_MAX", {x}, {vector_of({axis})})
                           .with("output_type", tensor_type(DType::Int32))
                           .yielding(DType::Int32)
                           .shaped(reduced_shape(x, {axis}, false));
  return cast(reshape(place, result_types()[0].shape), DType::Int64);
}

/// A device adds up only floats, which would round. Each step doubles the reach of the sums.
MaybeTensor running_count(Tensor x, int64_t axis) {
  const Dim length = x.size(axis);
  if (accelerators::dtype_for_device("CUMSUM", {x}) != x.dtype() || !length.is_static()) return {};
  for (int64_t reach = 1; reach < length.constant_term(); reach *= 2) {
    const Tensor later =
        narrow(x, axis, reach, length - reach) + narrow(x, axis, 0, length - reach);
    x = cat({narrow(x, axis, 0, reach), later}, axis);
  }
  return x;
}

/// In float16, a sum of a thousand small terms loses the last ones, as in attention over a sound.
MaybeTensor product_in_runs(Tensor a, Tensor b) {
  constexpr int64_t kRun = 384;
  const int64_t terms = a.size(-1).static_value().value_or(0);
  if (terms <= 1024 || b.rank() < 3 || is_constant(a) || is_constant(b)) return {};
  const auto run = [&](int64_t first) {
    const int64_t count = std::min(kRun, terms - first);
    return matmul(narrow(a, -1, first, count), narrow(b, -2, first, count));
  };
  Tensor total = run(0);
  for (int64_t first = kRun; first < terms; first += kRun) total = total + run(first);
  return total;
}

/// The GPU wants the first operand to vary, and both to have the same batch.
MaybeTensor aligned_product(Tensor a, Tensor b) {
  if (const MaybeTensor y = product_in_runs(a, b)) return y;
  if (is_constant(a) && !is_constant(b))
    return transpose(matmul(transpose(b, -1, -2), transpose(a, -1, -2)), -1, -2);
  const Shape& shape = result_types()[0].shape;
  const auto batched = [&](Tensor x) {
    Shape sizes(shape.begin(), shape.end() - 2);
    sizes.insert(sizes.end(), {x.size(-2), x.size(-1)});
    return expand(x, sizes);
  };
  if (b.rank() == 2 || is_constant(a) || (batched(a).is(a) && batched(b).is(b))) return {};
  return matmul(batched(a), batched(b));
}

/// Its kernel takes only a slope for each channel.
MaybeTensor prelu(Tensor x, Tensor slopes) {
  if (same(slopes.shape(), {x.size(-1)})) return {};
  return clamp(x, 0, {}) - clamp(-x, 0, {}) * slopes;
}

/// The GPU misreads a constant that is dequantised apart from a layer.
MaybeTensor dequantized_constant() {
  const Tensor values = tensor_of(current_arguments()[0]);
  if (!is_constant(values)) return {};
  const Quantizer from = Quantizer::from(current_arguments());
  return values_of(values, from.scale, Tensor(from.zero), result_types()[0].dtype);
}

/// The GPU's logic takes no constant of one element. `absorbing` decides the result.
void add_logic(RuleSet& rules, std::string_view op, bool absorbing) {
  rules.add(op, [absorbing](Tensor a, Tensor b) -> MaybeTensor {
    if (known_value(a)) std::swap(a, b);
    if (!known_value(b)) return {};
    return expand(is_exactly(b, absorbing ? 1 : 0) ? b : a, result_types()[0].shape);
  });
}

}  // namespace

void add_device_rules(RuleSet& rules) {
  rules.add("aten::any.dims", any_as_maximum);
  rules.add("aten::cumsum", running_count).only({DType::Int32});
  rules
      .add("aten::argmax",
           [](Tensor x, int64_t axis, bool) { return position_of_largest(x, axis); })
      .only({DType::Float32});
  rules
      .add("aten::argmin",
           [](Tensor x, int64_t axis, bool) { return position_of_largest(-x, axis); })
      .only({DType::Float32});
}

void add_gpu_rules(RuleSet& rules) {
  rules.add(kDequantize, dequantized_constant).arity.reset();
  rules.add("aten::logical_xor", [](Tensor a, Tensor b) -> MaybeTensor {
    if (known_value(a)) std::swap(a, b);
    return known_value(b) ? expand(is_exactly(b, 0) ? a : !a, result_types()[0].shape)
                          : MaybeTensor();
  });
  add_logic(rules, "aten::logical_and", false);
  add_logic(rules, "aten::logical_or", true);
  rules.add("aten::matmul", aligned_product).only({DType::Float32});
  rules.add("aten::_prelu_kernel", prelu).only({DType::Float32});
}

}  // namespace pt2c::litert
