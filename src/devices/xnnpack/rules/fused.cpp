#include "devices/xnnpack/rules/fused.h"

#include <algorithm>

#include "devices/xnnpack/rules/reduce.h"
#include "ops/quantized/affine.h"

namespace pt2c::xnnpack {
namespace {

double scale_of(Tensor codes) { return quantization_of(codes).scale; }

Quantization output_of(const FusedCall& call) {
  if (!call.quantizer) refuse("there is nothing to fuse");
  return Quantization::of(*call.quantizer);
}

Tensor arithmetic(const FusedCall& call) {
  const std::string_view kind = call.op == "aten::add.Tensor"   ? "Add"
                                : call.op == "aten::sub.Tensor" ? "Subtract"
                                                                : "Multiply";
  const double step = output_of(call).scale;
  const Tensor a = codes_of(calls::Binary{call.args}.left);
  const Tensor b = codes_of(calls::Binary{call.args}.right);
  if (kind == "Multiply") {
    require_rescaling(scale_of(a) * scale_of(b) / step, 0x1p-16, 0x1p8);
  } else {
    for (const Tensor x : {a, b}) require_rescaling(scale_of(x) / step, 0x1p-10, 0x1p8);
  }
  return finishing(Op(kind, {a, b}), call).shaped(result_types()[0].shape);
}

Tensor mean_of_codes(const FusedCall& call) {
  const Quantization output = output_of(call);
  require(!call.is_clamped() && call.quantizer->spans_dtype(), "its result is clamped");
  return averaged(codes_of(call.input()), calls::Reduction{call.args}.axes, result_types()[0].shape,
                  output);
}

constexpr FusedKernels kKernels{linear,          convolution,    max_pool,      average_pool,
                                resize_bilinear, resize_nearest, mean_of_codes, arithmetic};

Tensor lower_fused() {
  const FusedCall call = FusedCall::from(current_operator().name, current_arguments());
  const DType dtype = result_types()[0].dtype;
  if (dtype != DType::Int8 && dtype != DType::Float32 && dtype != DType::Float16)
    refuse("XNNPACK does not take " + to_string(dtype));
  return cast(kKernels(call), dtype);
}

}  // namespace

Tensor codes_of(const Arg& operand) {
  const std::optional<Args> dequantize = inlined_call(kDequantize, operand);
  if (!dequantize) refuse("an operand is not quantised");
  const Tensor codes = tensor_of((*dequantize)[0]);
  require(codes.dtype() == DType::Int8, "it is not quantised to int8");
  return as_quantized(codes, Quantization::of(Quantizer::from(*dequantize)));
}

Op finishing(Op op, const FusedCall& call) {
  if (!call.quantizer) return op.clamped(call.low, call.high);
  const Quantization output = output_of(call);
  const auto value_at = [&](int64_t code) {
    return static_cast<double>(std::clamp<int64_t>(code, INT8_MIN, INT8_MAX) - output.zero) *
           output.scale;
  };
  // A bound that saturation already enforces would cost a node of its own.
  const double low = std::max(call.low, value_at(call.quantizer->low));
  const double high = std::min(call.high, value_at(call.quantizer->high));
  require(low + output.scale < high, "its result has a single quantised value");
  return op.quantized(output).clamped(low > value_at(INT8_MIN) ? low : -INFINITY,
                                      high < value_at(INT8_MAX) ? high : INFINITY);
}

void add_fused_rules(RuleSet& rules) {
  for (const std::string_view op : {kFused, std::string_view("aten::linear")})
    rules.add(op, lower_fused).arity.reset();
}

}  // namespace pt2c::xnnpack
