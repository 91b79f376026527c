// Dynamic quantisation: a scale and a zero point that suit the tensor at hand.

#include "ops/ops.h"
#include "ops/quantized/affine.h"

namespace pt2c {
namespace {

/// The extremes of a tensor, stretched to include zero.
struct Span {
  Tensor least;
  Tensor most;
};

Span span_of_rows(Tensor x) {
  return {minimum(amin(x, {-1}, true), 0), maximum(amax(x, {-1}, true), 0)};
}

/// The zero point passes through the dtype of the codes, which shows later rules that it is one.
Tensors parameters(Tensor scale, Tensor zero, DType dtype) {
  const Tensor code = is_integer(dtype) ? cast(zero, dtype) : zero;
  return {cast(scale, DType::Float64), cast(code, DType::Int64)};
}

Tensor at_least(Tensor scale, Scalar eps) { return maximum(cast(scale, DType::Float32), eps); }

int64_t steps_between(int64_t low, int64_t high) {
  require(INT32_MIN <= low && low < high && high <= INT32_MAX,
          "`quant_min` must be below `quant_max`, and both must fit 32 bits");
  return high - low;
}

Tensors choose_affine(Tensor x, int64_t low, int64_t high, Scalar eps, DType dtype) {
  const auto [least, most] = span_of_rows(flatten(x));
  const Tensor scale = at_least((most - least) / steps_between(low, high), eps);
  return parameters(scale, clamp_between(low - round(least / scale), low, high), dtype);
}

Tensors choose_symmetric(Tensor x, int64_t low, int64_t high, Scalar eps, DType dtype) {
  const Tensor reach = amax(abs(flatten(x)), {0}, true);
  const Tensor scale = at_least(reach / (static_cast<double>(steps_between(low, high)) / 2), eps);
  return parameters(scale, full({1}, dtype == DType::UInt8 ? 128 : 0, DType::Int64), dtype);
}

Tensors choose_symmetric_per_token(Tensor x, DType dtype) {
  require(dtype == DType::Int8, "tokens are quantised to int8 only");
  Tensor reach = amax(abs(x), {-1}, true);
  if (x.dtype() == DType::Float16) reach = cast(reach, DType::Float32);
  return parameters(maximum(reach, 1e-5) / INT8_MAX, full_like(reach, 0), dtype);
}

/// The zero point is measured from the end that rounding disturbs less.
Tensors choose_affine_per_token(Tensor x, DType /*dtype*/) {
  const auto [least, most] = span_of_rows(x);
  const Tensor scale = maximum((most - least) / UINT8_MAX, float_limits(DType::Float32).epsilon);
  const Tensor below = least / scale;
  const Tensor above = most / scale;
  const Tensor zero =
      where((INT8_MIN + below) + (INT8_MAX + above) > 0, INT8_MIN - below, INT8_MAX - above);
  return parameters(scale, round(clamp_between(zero, INT8_MIN, INT8_MAX)), DType::Int8);
}

}  // namespace

void add_quantized_choose_rules(RuleSet& rules) {
  rules.add(kChooseQuantizer, choose_affine);
  rules.add("quantized_decomposed::choose_qparams_symmetric.tensor", choose_symmetric);
  rules.add("quantized_decomposed::choose_qparams_per_token", choose_symmetric_per_token);
  rules.add("quantized_decomposed::choose_qparams_per_token_asymmetric", choose_affine_per_token);
  rules.add("quantized_decomposed::_choose_qparams_per_token_asymmetric_impl",
            choose_affine_per_token);
}

}  // namespace pt2c
