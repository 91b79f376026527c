// QuantizeLinear and DequantizeLinear, kept next to the operators that ONNX Runtime fuses them
// with.

#include <algorithm>

#include "backends/onnx/op.h"
#include "ops/quantized/affine.h"

namespace pt2c::onnx {
namespace {

using Axis = std::optional<int64_t>;

bool is_code_dtype(DType dtype) {
  return is_integer(dtype) && info(dtype).bytes <= (target_opset() >= 21 ? 2 : 1);
}

/// ONNX holds a zero point in the dtype of the codes, and PyTorch in any.
bool fits(Tensor zero, DType dtype) {
  if (const auto elements = known_elements(zero)) {
    return std::all_of(elements->begin(), elements->end(),
                       [&](Element each) { return round_to(dtype, each).real == each.real; });
  }
  const Args* widened = made_by("aten::_to_copy", zero);
  return holds_every_value(dtype, widened ? Tensor((*widened)[0].value()).dtype() : zero.dtype());
}

bool is_all_zero(Tensor zero) {
  const auto elements = known_elements(zero);
  return elements && std::all_of(elements->begin(), elements->end(),
                                 [](Element each) { return each.real == 0; });
}

/// A scale or a zero point: one number, or a vector along the axis.
Tensor parameter(Tensor x, DType dtype, Axis axis) {
  return reshape(cast(x, dtype), axis ? Shape{x.numel()} : Shape{});
}

MaybeTensor quantize(Tensor x, Tensor scale, Tensor zero, Axis axis, int64_t low, int64_t high,
                     DType dtype) {
  if (!is_code_dtype(dtype) || !fits(zero, dtype)) return {};
  const Tensor codes =
      Op("QuantizeLinear", {cast(x, DType::Float32), parameter(scale, DType::Float32, axis),
                            parameter(zero, dtype, axis)})
          .with("axis", axis)
          .result();
  if (low <= integer_min(dtype) && high >= integer_max(dtype)) return codes;
  // Clipping the codes, and not the values, leaves the operator before it fusable.
  return Op("Clip", {codes, cast(low, dtype), cast(high, dtype)}).result();
}

MaybeTensor dequantize(Tensor codes, Tensor scale, MaybeTensor zero, Axis axis,
                       MaybeDType out_dtype) {
  const DType dtype = codes.dtype();
  if (!zero) zero = full(scale.shape(), 0, DType::Int64);
  // The int32 codes of a bias can have no other zero point than 0.
  const bool is_bias = dtype == DType::Int32 && is_all_zero(*zero);
  if (!is_bias && !(is_code_dtype(dtype) && fits(*zero, dtype))) return {};
  if (out_dtype == DType::Float64) return {};
  Op op("DequantizeLinear",
        {codes, parameter(scale, DType::Float32, axis), parameter(*zero, dtype, axis)});
  return cast(op.with("axis", axis).result(), out_dtype);
}

/// One scale for all the channels is given as for a whole tensor.
Axis channel_axis(Tensor x, Tensor scales, int64_t axis) {
  return scales.numel().is(1) ? Axis() : x.wrap(axis);
}

MaybeTensor quantize_tensor(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high,
                            DType dtype) {
  return quantize(x, scale, zero, {}, low, high, dtype);
}

MaybeTensor quantize_channels(Tensor x, Tensor scales, Tensor zeros, int64_t axis, int64_t low,
                              int64_t high, DType dtype) {
  return quantize(x, scales, zeros, channel_axis(x, scales, axis), low, high, dtype);
}

MaybeTensor dequantize_tensor(Tensor codes, Tensor scale, Tensor zero, Dim /*low*/, Dim /*high*/,
                              DType /*dtype*/, MaybeDType out_dtype) {
  return dequantize(codes, scale, zero, {}, out_dtype);
}

MaybeTensor dequantize_channels(Tensor codes, Tensor scales, MaybeTensor zeros, int64_t axis,
                                Dim /*low*/, Dim /*high*/, DType /*dtype*/, MaybeDType out_dtype) {
  return dequantize(codes, scales, zeros, channel_axis(codes, scales, axis), out_dtype);
}

/// The arguments of the call that dequantised `x`, or null.
const Args* dequantization_of(Tensor x) {
  for (const std::string_view op : {kDequantize, kDequantizeBy, kDequantizeChannels}) {
    if (const Args* args = made_by(op, x)) return args;
  }
  return nullptr;
}

/// A dequantised weight, perhaps transposed, as plain arithmetic on its codes.
MaybeTensor spelled_out(Tensor weight) {
  if (const Args* permuted = made_by("aten::permute", weight)) {
    const Args args = *permuted;
    const MaybeTensor source = spelled_out(Tensor(args[0].value()));
    return source ? MaybeTensor(call("aten::permute", {*source, args[1]})) : std::nullopt;
  }
  const Args* found = dequantization_of(weight);
  if (found == nullptr || !is_constant(Tensor((*found)[0].value()))) return {};
  const Args args = *found;
  const bool has_channels = made_by(kDequantizeChannels, weight) != nullptr;
  const auto operand = [&](const Arg& arg) {
    const Tensor x = tensor_of(arg);
    return has_channels ? along(x, args[3].dim().constant_term(), weight.rank()) : x;
  };
  const MaybeTensor zero = args[2].is_none() ? MaybeTensor() : operand(args[2]);
  return values_of(Tensor(args[0].value()), operand(args[1]), zero, weight.dtype());
}

// ONNX Runtime fuses a product with a DequantizeLinear of its weight into MatMulNBits, which rounds
// the other factor to 8 bits. That must not happen to one that the model keeps in floating point.

MaybeTensor weight_only_matmul(Tensor x, Tensor weight) {
  const MaybeTensor values = dequantization_of(x) != nullptr ? std::nullopt : spelled_out(weight);
  return values ? MaybeTensor(matmul(x, *values)) : std::nullopt;
}

MaybeTensor weight_only_addmm(Tensor bias, Tensor x, Tensor weight, Scalar beta, Scalar alpha) {
  const MaybeTensor values = dequantization_of(x) != nullptr ? std::nullopt : spelled_out(weight);
  return values ? MaybeTensor(call("aten::addmm", {bias, x, *values, beta, alpha})) : std::nullopt;
}

Tensor widen_codes(Tensor codes, DType dtype) {
  return Op("Cast", {codes}).with("to", dtype).yielding(dtype).like(codes);
}

}  // namespace

void add_quantized_rules(RuleSet& rules) {
  for (const std::string_view op : {kQuantize, kQuantizeBy}) rules.add(op, quantize_tensor);
  for (const std::string_view op : {kDequantize, kDequantizeBy}) rules.add(op, dequantize_tensor);
  rules.add(kQuantizeChannels, quantize_channels);
  rules.add(kDequantizeChannels, dequantize_channels);
  rules.add(kWidenCodes, widen_codes);
  rules.add("aten::matmul", weight_only_matmul).only({DType::Float32});
  rules.add("aten::addmm", weight_only_addmm).only({DType::Float32});
}

}  // namespace pt2c::onnx
