// The quantised kernels take float64 scales and int64 zero points, and compute in float32.

#include "formats/executorch/edge/op.h"
#include "ops/quantized/affine.h"

namespace pt2c::edge {
namespace {

/// So many steps saturate any code, and still fit the int64 that the kernels convert to.
constexpr double kSaturatingSteps = 0x1p40;

Tensor as_scales(Tensor x) { return cast(flatten(x), DType::Float64); }

Tensor as_zero_points(Tensor x) {
  require(is_integer(x.dtype()), "the kernel's zero points are integers");
  return cast(flatten(x), DType::Int64);
}

Tensor in_float32(Tensor x) {
  require(compute_type(x.dtype()) == DType::Float32, "the kernel quantises in float32");
  return cast(x, DType::Float32);
}

/// Unclipped, infinity would get the lowest code.
Tensor clipped(Tensor x, Tensor scale) {
  return minimum(in_float32(x), cast(scale, DType::Float32) * kSaturatingSteps);
}

Tensor quantize(Tensor x, double scale, int64_t zero, int64_t low, int64_t high, DType dtype) {
  require(scale > 0, "the scale is not positive");
  const Tensor values = call("aten::clamp", {in_float32(x), {}, scale * kSaturatingSteps});
  return Op(kQuantize, {values, scale, zero, low, high, dtype}).result();
}

Tensor quantize_by(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high, DType dtype) {
  return Op(kQuantizeBy, {clipped(x, reshape(scale, {})), as_scales(scale), as_zero_points(zero),
                          low, high, dtype})
      .result();
}

Tensor quantize_channels(Tensor x, Tensor scales, Tensor zeros, int64_t axis, int64_t low,
                         int64_t high, DType dtype) {
  return Op(kQuantizeChannels, {clipped(x, along(scales, axis, x.rank())), as_scales(scales),
                                as_zero_points(zeros), x.wrap(axis), low, high, dtype})
      .result();
}

Tensor dequantized(std::string_view op, Args args) {
  const Type& type = result_types()[0];
  require(compute_type(type.dtype) == DType::Float32, "the kernel dequantises to float32");
  return cast(Op(op, std::move(args)).shaped(DType::Float32, type.shape), type.dtype);
}

Tensor dequantize(Tensor codes, double scale, int64_t zero, int64_t low, int64_t high,
                  DType /*dtype*/, MaybeDType /*out_dtype*/) {
  return dequantized(kDequantize, {codes, scale, zero, low, high, codes.dtype()});
}

Tensor dequantize_by(Tensor codes, Tensor scale, Tensor zero, int64_t low, int64_t high,
                     DType /*dtype*/, MaybeDType /*out_dtype*/) {
  return dequantized(kDequantizeBy,
                     {codes, as_scales(scale), as_zero_points(zero), low, high, codes.dtype()});
}

Tensor dequantize_channels(Tensor codes, Tensor scales, MaybeTensor zeros, int64_t axis,
                           int64_t low, int64_t high, DType /*dtype*/, MaybeDType /*out_dtype*/) {
  if (zeros) zeros = as_zero_points(*zeros);
  return dequantized(kDequantizeChannels,
                     {codes, as_scales(scales), zeros, codes.wrap(axis), low, high, codes.dtype()});
}

/// Not by way of `cast`, which would fold small weights into floats.
Tensor widen_codes(Tensor codes, DType dtype) {
  return Op("dim_order_ops::_to_dim_order_copy",
            {codes, dtype, {}, {}, {}, false, axis_range(0, codes.rank())})
      .shaped(dtype, codes.shape());
}

}  // namespace

void add_quantized_rules(RuleSet& rules) {
  rules.add(kQuantize, quantize);
  rules.add(kQuantizeBy, quantize_by);
  rules.add(kQuantizeChannels, quantize_channels);
  rules.add(kDequantize, dequantize);
  rules.add(kDequantizeBy, dequantize_by);
  rules.add(kDequantizeChannels, dequantize_channels);
  rules.add(kWidenCodes, widen_codes);
}

}  // namespace pt2c::edge
