#include "ops/ops.h"

namespace pt2c {

Tensor full(const Shape& shape, Scalar value, DType dtype) {
  for (const Dim size : shape) require(possibly(size >= 0), "a size is negative");
  const Tensor element = cast(value, dtype);
  if (shape.empty() || !is_constant(element)) return expand(element, shape);
  return primitive("aten::full", {shape, element, dtype}, {dtype, shape});
}

Tensor full_like(Tensor x, Scalar value) { return full(x.shape(), value, x.dtype()); }

Tensor iota(Dim length, Dim start, Dim step) {
  require(possibly(length >= 0), "a size is negative");
  // No target takes a step of 0.
  if (possibly(step == 0)) return iota(length) * step + start;
  return primitive("aten::arange.start_step", {start, start + length * step, step, DType::Int64},
                   {DType::Int64, {length}});
}

void add_core_create_rules(RuleSet& rules) {
  rules.define("aten::full", [](const Shape& shape, Scalar value, MaybeDType dtype) {
    return full(shape, value, dtype.value_or(result_type({value})));
  });
  rules.add("aten::full", [](const Shape& shape, Scalar value, DType dtype) {
    return expand(cast(value, dtype), shape);
  });
  rules.define("aten::_to_copy", [](Tensor x, MaybeDType dtype) { return cast(x, dtype); });
  rules.define("aten::_local_scalar_dense", item);
}

}  // namespace pt2c
