#include "ops/ops.h"

namespace pt2c {
namespace {

/// With its largest element at 0, no row overflows in `exp`.
Tensor below_maximum(Tensor x, int64_t axis) {
  x = cast(x, compute_type(x.dtype()));
  return x.numel().is(0) ? x : x - amax(x, {axis}, true);
}

Tensor softmax(Tensor x, int64_t axis, bool half_to_float) {
  const Tensor powers = exp(below_maximum(x, axis));
  return cast(powers / sum(powers, {axis}, true), half_to_float ? DType::Float32 : x.dtype());
}

Tensor log_softmax(Tensor x, int64_t axis, bool half_to_float) {
  const Tensor shifted = below_maximum(x, axis);
  return cast(shifted - log(sum(exp(shifted), {axis}, true)),
              half_to_float ? DType::Float32 : x.dtype());
}

/// A row of nothing but -inf gives zeros.
Tensor safe_softmax(Tensor x, int64_t axis, MaybeDType dtype) {
  return where(all(x == -INFINITY, {axis}, true), 0, call("aten::softmax.int", {x, axis, dtype}));
}

/// `hidden` marks what to leave out. A mask of type 1 has one row for each member of the batch.
Tensor masked_softmax(Tensor x, Tensor hidden, std::optional<int64_t> axis,
                      std::optional<int64_t> mask_type) {
  if (mask_type == 1 && hidden.rank() == 2 && x.rank() == 4)
    hidden = reshape(hidden, {hidden.size(0), 1, 1, hidden.size(1)});
  return call("aten::_softmax", {where(hidden, -INFINITY, x), axis.value_or(-1), false});
}

Tensor softmax_backward(Tensor gradient, Tensor y, int64_t axis, DType dtype) {
  gradient = cast(gradient, compute_type(gradient.dtype()));
  return cast(y * (gradient - sum(gradient * y, {axis}, true)), dtype);
}

Tensor log_softmax_backward(Tensor gradient, Tensor y, int64_t axis, DType dtype) {
  gradient = cast(gradient, compute_type(gradient.dtype()));
  return cast(gradient - exp(cast(y, gradient.dtype())) * sum(gradient, {axis}, true), dtype);
}

void add_with_dtype(RuleSet& rules, std::string_view op, std::string_view core_op) {
  rules.add(op, [core_op](Tensor x, int64_t axis, MaybeDType dtype) {
    return call(core_op, {cast(x, dtype), axis, false});
  });
}

}  // namespace

void add_softmax_rules(RuleSet& rules) {
  rules.add("aten::_softmax", softmax);
  rules.add("aten::_log_softmax", log_softmax);
  add_with_dtype(rules, "aten::softmax.int", "aten::_softmax");
  add_with_dtype(rules, "aten::special_softmax", "aten::_softmax");
  add_with_dtype(rules, "aten::log_softmax.int", "aten::_log_softmax");
  add_with_dtype(rules, "aten::special_log_softmax", "aten::_log_softmax");
  rules.add("aten::_safe_softmax", safe_softmax);
  rules.add("aten::_masked_softmax", masked_softmax);
  rules.add("aten::_softmax_backward_data", softmax_backward);
  rules.add("aten::_log_softmax_backward_data", log_softmax_backward);
}

}  // namespace pt2c
