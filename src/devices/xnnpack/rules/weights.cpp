#include "devices/xnnpack/rules/weights.h"

#include <algorithm>

#include "devices/xnnpack/least_scale.h"
#include "devices/xnnpack/rules/fused.h"
#include "ops/quantized/affine.h"

namespace pt2c::xnnpack {
namespace {

Quantization per_channel(const std::vector<double>& scales, int64_t axis) {
  return {
      .kind = Quantization::Kind::PerChannel, .scales = scale_vector(scales).id(), .axis = axis};
}

}  // namespace

LayerOperands::LayerOperands(const FusedCall& call, int64_t channel_axis, Dim channels) {
  const int64_t count = fixed(channels, "the number of channels");
  const calls::Layer layer(call.args);
  read_weight(layer.weight, channel_axis, count);
  if (call.quantizer) {
    require(has_quantized_weight(), "its weight is not quantised");
    input = codes_of(layer.input);
    for (const double scale : scales_)
      require_rescaling(scale * quantization_of(input).scale / call.quantizer->scale, 0x1p-32,
                        0x1p8);
    // Even one of zeros, since the weight cache tells layers apart by their biases.
    bias = bias_as_codes(layer.bias);
    return;
  }
  const std::optional<Args> dynamic = inlined_call(kFakeQuantizeDynamically, layer.input);
  is_dynamic = dynamic.has_value();
  if (dynamic) {
    const calls::DynamicRange range{*dynamic};
    require(has_quantized_weight() && range.low == Arg(INT8_MIN) && range.high == Arg(INT8_MAX),
            "its input is quantised to another range than all of int8");
    require(range.least_scale <= kNegligibleScale, "its input's scale has a lower bound");
  }
  input =
      cast(dynamic ? Tensor(underlying_value(layer.input)) : value_of(layer.input), DType::Float32);
  if (layer.bias.is_none()) return;
  const bool is_ready =
      layer.bias.value() && tensor_of(layer.bias).type() == Type{.shape = {count}};
  bias = is_ready ? tensor_of(layer.bias)
                  : constant(bias_values(layer.bias, count), {count}, DType::Float32);
  stored(*bias, "bias");
}

void LayerOperands::read_weight(const Arg& operand, int64_t channel_axis, int64_t channels) {
  const std::optional<StoredCodes> quantized = stored_codes(operand);
  weight_ = quantized ? quantized->codes : value_of(operand);
  require(weight().numel() > 0, "its weight is empty");
  // The runtime widens float16 as it packs it. But ExecuTorch 1.0 would take a convolution's bias
  // for float16 too.
  if (const std::optional<Constant> narrow = weight().narrow_form();
      narrow && narrow->dtype == DType::Float16 && narrow->sizes.size() == 2)
    weight_ = constant_like(weight_, narrow);
  if (weight_.rank() != 2 && weight_.dtype() == DType::Float16)
    weight_ = constant_like(weight_, weight().cast_to(DType::Float32));
  if (quantized) scales_ = quantized->channel_scales(channel_axis, channels);
}

Tensor LayerOperands::bias_as_codes(const Arg& operand) const {
  // The kernel adds its products to the bias, in 32 bits.
  const int64_t terms = weight().numel() / std::ssize(scales_);
  const double largest = INT32_MAX - 0x1p15 * static_cast<double>(terms);
  std::vector<double> steps = scales_;
  for (double& step : steps) step *= quantization_of(input).scale;
  const Ints codes = bias_codes(operand, steps, largest);
  return as_quantized(constant(codes, {std::ssize(codes)}, DType::Int32), per_channel(steps, 0));
}

Tensor LayerOperands::filter(const std::optional<Constant>& view, int64_t channel_axis) const {
  const Tensor filter = constant_like(weight_, view);
  return has_quantized_weight() ? as_quantized(filter, per_channel(scales_, channel_axis)) : filter;
}

}  // namespace pt2c::xnnpack
