// Quantising and dequantising. The forms that runtimes have kernels for are primitives.

#include "ops/quantized/affine.h"

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor widened(Tensor x) { return cast(x, compute_type(x.dtype())); }

Tensor unbounded_codes(Tensor x, Tensor scale, Tensor zero) {
  return round(widened(x) * (1.0 / scale)) + zero;
}

Tensor quantize(Tensor x, Tensor scale, Tensor zero, Scalar low, Scalar high, DType dtype) {
  return cast(clamp_between(unbounded_codes(x, item(scale), item(zero)), low, high), dtype);
}

Tensor quantize_channels(Tensor x, Tensor scales, Tensor zeros, int64_t axis, Scalar low,
                         Scalar high, DType dtype) {
  const Tensor codes =
      unbounded_codes(x, along(scales, axis, x.rank()), along(zeros, axis, x.rank()));
  return cast(clamp_between(codes, low, high), dtype);
}

/// Unlike the forms above, this one rounds after it adds the zero point.
Tensor quantize_tokens(Tensor x, Tensor scales, Tensor zeros, Scalar low, Scalar high,
                       DType dtype) {
  return cast(clamp_between(round(x * (1.0 / scales) + zeros), low, high), dtype);
}

Tensor as_groups(Tensor x, Dim group_size) { return reshape(x, {-1, min(group_size, x.size(-1))}); }

Tensor quantize_groups(Tensor x, Tensor scales, Tensor zeros, Scalar low, Scalar high, DType dtype,
                       Dim group_size) {
  const Tensor codes = quantize_tokens(as_groups(x, group_size), reshape(scales, {-1, 1}),
                                       reshape(zeros, {-1, 1}), low, high, dtype);
  return reshape(codes, x.shape());
}

Tensor dequantize(Tensor codes, Tensor scale, Tensor zero, Scalar /*low*/, Scalar /*high*/,
                  DType /*dtype*/, MaybeDType out_dtype) {
  return values_of(codes, item(scale), item(zero), out_dtype.value_or(DType::Float32));
}

Tensor dequantize_channels(Tensor codes, Tensor scales, MaybeTensor zeros, int64_t axis,
                           Scalar /*low*/, Scalar /*high*/, DType /*dtype*/, MaybeDType out_dtype) {
  if (zeros) zeros = along(*zeros, axis, codes.rank());
  return values_of(codes, along(scales, axis, codes.rank()), zeros,
                   out_dtype.value_or(DType::Float32));
}

Tensor dequantize_tokens(Tensor codes, Tensor scales, Tensor zeros, Scalar /*low*/, Scalar /*high*/,
                         DType /*dtype*/, DType out_dtype) {
  return values_of(codes, scales, zeros, out_dtype);
}

Tensor dequantize_groups(Tensor codes, Tensor scales, MaybeTensor zeros, Scalar /*low*/,
                         Scalar /*high*/, DType /*dtype*/, Dim group_size, DType out_dtype) {
  if (zeros) zeros = reshape(*zeros, {-1, 1});
  return reshape(
      values_of(as_groups(codes, group_size), reshape(scales, {-1, 1}), zeros, out_dtype),
      codes.shape());
}

/// The primitive takes its arguments as they are. Its last one is its result's dtype.
void define_kernel(RuleSet& rules, std::string_view op) {
  Rule& rule = rules.define(op, [] { return Tensors(); });
  rule.arity.reset();
  rule.invoke = [](const Rule& self, const RuleArguments& args) -> std::optional<Tensors> {
    const DType dtype = args.get<MaybeDType>(args.all().size() - 1).value_or(DType::Float32);
    return Tensors{primitive(self.op, args.all(), {dtype, args.get<Tensor>(0).shape()})};
  };
}

/// The narrowest dtype that has all the codes.
DType dtype_spanning(int64_t low, int64_t high) {
  for (const DType dtype : {DType::UInt8, DType::Int8, DType::Int16, DType::UInt16, DType::Int32}) {
    if (integer_min(dtype) <= low && high <= integer_max(dtype)) return dtype;
  }
  refuse("the quantised range is wider than int32");
}

Tensor fake_quantize(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high) {
  const DType dtype = dtype_spanning(low, high);
  Args args{widened(x), fixed_value(scale, "the scale"), to_size(zero), low, high, dtype};
  args[0] = call(kQuantize, args);
  return cast(call(kDequantize, args), x.dtype());
}

Tensor fake_quantize_by(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high) {
  require(is_integer(zero.dtype()), "the zero point must be an integer");
  if (is_constant(scale) && is_constant(zero)) return fake_quantize(x, scale, zero, low, high);
  Args args{widened(x), cast(scale, DType::Float64), cast(zero, DType::Int64), low,
            high,       dtype_spanning(low, high)};
  args[0] = call(kQuantizeBy, args);
  return cast(call(kDequantizeBy, args), x.dtype());
}

Tensor fake_quantize_channels(Tensor x, Tensor scales, Tensor zeros, int64_t axis, int64_t low,
                              int64_t high) {
  require(is_integer(zeros.dtype()), "the zero points must be integers");
  Args args{widened(x), scales, cast(zeros, DType::Int64), axis,
            low,        high,   dtype_spanning(low, high)};
  args[0] = call(kQuantizeChannels, args);
  return cast(call(kDequantizeChannels, args), x.dtype());
}

Tensor is_in_range(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high) {
  const Tensor codes = unbounded_codes(x, scale, zero);
  return (codes >= low) & (codes <= high);
}

Tensors fake_quantize_with_mask(Tensor x, Scalar scale, Scalar zero, int64_t low, int64_t high) {
  return {fake_quantize(x, scale, zero, low, high), is_in_range(x, scale, zero, low, high)};
}

Tensors fake_quantize_channels_with_mask(Tensor x, Tensor scales, Tensor zeros, int64_t axis,
                                         int64_t low, int64_t high) {
  return {fake_quantize_channels(x, scales, zeros, axis, low, high),
          is_in_range(x, along(scales, axis, x.rank()), along(zeros, axis, x.rank()), low, high)};
}

}  // namespace

Tensor values_of(Tensor codes, Tensor scale, MaybeTensor zero, DType dtype) {
  const DType wide = compute_type(dtype);
  const Tensor steps = call(kWidenCodes, {codes, wide});
  return cast((zero ? steps - cast(*zero, wide) : steps) * cast(scale, wide), dtype);
}

void add_quantized_affine_rules(RuleSet& rules) {
  for (const std::string_view op : {kQuantize, kQuantizeBy, kQuantizeChannels, kDequantize,
                                    kDequantizeBy, kDequantizeChannels}) {
    define_kernel(rules, op);
  }

  rules.add(kQuantize, quantize);
  rules.add(kQuantizeBy, quantize);
  rules.add("quantized_decomposed::quantize_per_tensor.tensor2",
            [](Tensor x, Tensor scale, Tensor zero, Tensor low, Tensor high, DType dtype) {
              return quantize(x, scale, zero, item(low), item(high), dtype);
            });
  rules.add(kQuantizeChannels, quantize_channels);
  rules.add("quantized_decomposed::quantize_per_token", quantize_tokens);
  rules.add("quantized_decomposed::quantize_per_channel_group", quantize_groups);

  rules.add(kWidenCodes, [](Tensor codes, DType dtype) { return cast(codes, dtype); });
  rules.add(kObserve, [](Tensor x, double /*floor*/) { return x; });
  rules.add(kDequantize, dequantize);
  rules.add(kDequantizeBy, dequantize);
  rules.add("quantized_decomposed::dequantize_per_tensor.tensor2", dequantize);
  rules.add(kDequantizeChannels, dequantize_channels);
  rules.add("quantized_decomposed::dequantize_per_token", dequantize_tokens);
  rules.add("quantized_decomposed::dequantize_per_channel_group", dequantize_groups);
  rules.add("quantized_decomposed::convert_element_type.no_fuse",
            [](Tensor x, DType dtype) { return cast(x, dtype); });

  const auto add_fake = [&](std::string_view op, auto rule) {
    rules.add(op, rule).only(kFloatsUpTo32);
  };
  add_fake("aten::fake_quantize_per_tensor_affine", fake_quantize);
  add_fake("aten::fake_quantize_per_tensor_affine.tensor_qparams", fake_quantize_by);
  add_fake("aten::fake_quantize_per_tensor_affine_cachemask", fake_quantize_with_mask);
  add_fake("aten::fake_quantize_per_channel_affine", fake_quantize_channels);
  add_fake("aten::fake_quantize_per_channel_affine_cachemask", fake_quantize_channels_with_mask);
  add_fake("quantized_decomposed::fake_quant_per_channel", fake_quantize_channels);
}

}  // namespace pt2c
