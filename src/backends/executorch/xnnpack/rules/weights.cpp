#include "backends/executorch/xnnpack/rules/weights.h"

#include <algorithm>

#include "backends/executorch/xnnpack/rules/fused.h"
#include "ops/quantized/affine.h"

namespace pt2c::xnnpack {
namespace {

/// A constant behind an inlined dequantize whose zero points are 0.
struct StoredCodes {
  Tensor codes;
  /// One, or one for each slice along `axis`.
  std::vector<double> scales;
  int64_t axis = 0;
};

std::vector<double> reals_of(const Arg& arg, std::string_view what) {
  std::vector<double> values;
  for (const Element each : stored(tensor_of(arg), what).elements()) values.push_back(each.real);
  return values;
}

std::optional<StoredCodes> stored_codes(const Arg& operand) {
  std::optional<Args> args = inlined_call(kDequantize, operand);
  const bool is_per_channel = !args;
  if (is_per_channel) args = inlined_call(kDequantizeChannels, operand);
  if (!args) return std::nullopt;
  const auto is_zero = [](double zero) { return zero == 0; };
  require((*args)[2].is_none() || std::ranges::all_of(reals_of((*args)[2], "zero point"), is_zero),
          "its weights have zero points");
  const Tensor codes = tensor_of((*args)[0]);
  return StoredCodes{codes, reals_of((*args)[1], "scale"),
                     is_per_channel ? codes.wrap((*args)[3].dim().constant_term()) : 0};
}

std::vector<double> for_each_channel(std::vector<double> values, size_t channels) {
  require(values.size() == 1 || values.size() == channels, "it has not one scale for each channel");
  values.resize(channels, values[0]);
  return values;
}

std::vector<double> bias_values(const Arg& operand, size_t channels) {
  const std::optional<StoredCodes> quantized = stored_codes(operand);
  const Tensor bias = quantized ? quantized->codes : tensor_of(operand);
  require(same(bias.shape(), {channels}), "its bias has not one element for each channel");
  std::vector<double> values = reals_of(bias, "bias");
  if (!quantized) return values;
  std::ranges::transform(values, for_each_channel(quantized->scales, channels), values.begin(),
                         std::multiplies());
  return values;
}

Quantization per_channel(const std::vector<double>& scales, int64_t axis) {
  const auto is_usable = [](double scale) {
    return std::isnormal(static_cast<float>(scale)) && scale > 0;
  };
  require(std::ranges::all_of(scales, is_usable), "a scale is out of range");
  const Tensor vector = constant(scales, {std::ssize(scales)}, DType::Float32);
  return {.kind = Quantization::Kind::PerChannel, .scales = vector.id(), .axis = axis};
}

}  // namespace

LayerOperands::LayerOperands(const FusedCall& call, int64_t channel_axis, Dim channels) {
  const int64_t count = fixed(channels, "the number of channels");
  read_weight(call.args[1], channel_axis, count);
  const Arg& given_bias = call.args[2];
  if (call.quantizer) {
    require(has_quantized_weight(), "its weight is not quantised");
    input = codes_of(call.args[0]);
    for (const double scale : scales_)
      require_rescaling(scale * quantization_of(input).scale / call.quantizer->scale, 0x1p-32,
                        0x1p8);
    if (!given_bias.is_none()) bias = bias_as_codes(given_bias);
    return;
  }
  const std::optional<Args> dynamic = inlined_call(kFakeQuantizeDynamically, call.args[0]);
  is_dynamic = dynamic.has_value();
  require(!dynamic || (has_quantized_weight() && (*dynamic)[1].dim().is(INT8_MIN) &&
                       (*dynamic)[2].dim().is(INT8_MAX)),
          "its input is quantised to another range than all of int8");
  input = cast(value_of(dynamic ? (*dynamic)[0] : call.args[0]), DType::Float32);
  if (given_bias.is_none()) return;
  const bool is_ready =
      given_bias.value() && tensor_of(given_bias).type() == Type{.shape = {count}};
  bias = is_ready ? tensor_of(given_bias)
                  : constant(bias_values(given_bias, count), {count}, DType::Float32);
  stored(*bias, "bias");
}

void LayerOperands::read_weight(const Arg& operand, int64_t channel_axis, int64_t channels) {
  const std::optional<StoredCodes> quantized = stored_codes(operand);
  weight_ = quantized ? quantized->codes : value_of(operand);
  require(weight().numel() > 0, "its weight is empty");
  // The runtime widens float16 as it packs it.
  if (const std::optional<Constant> narrow = weight().narrow_form();
      narrow && narrow->dtype == DType::Float16)
    weight_ = constant_like(weight_, narrow);
  if (!quantized) return;
  require(weight_.dtype() == DType::Int8, "its weight's codes are not int8");
  require(quantized->scales.size() == 1 || quantized->axis == channel_axis,
          "its weight's scales lie along another axis than the output channels");
  scales_ = for_each_channel(quantized->scales, channels);
}

Tensor LayerOperands::bias_as_codes(const Arg& operand) const {
  // The kernel adds its products to the bias, in 32 bits.
  const double largest =
      INT32_MAX - 0x1p15 * static_cast<double>(weight().numel() / std::ssize(scales_));
  const std::vector<double> values = bias_values(operand, scales_.size());
  std::vector<double> steps;
  Ints codes;
  for (size_t i = 0; i < values.size(); ++i) {
    steps.push_back(scales_[i] * quantization_of(input).scale);
    require(std::fabs(values[i] / steps[i]) < largest, "its bias does not fit 32 bits");
    codes.push_back(std::llround(values[i] / steps[i]));
  }
  return as_quantized(constant(codes, {std::ssize(codes)}, DType::Int32), per_channel(steps, 0));
}

Tensor LayerOperands::filter(const std::optional<Constant>& view, int64_t channel_axis) const {
  const Tensor filter = constant_like(weight_, view);
  return has_quantized_weight() ? as_quantized(filter, per_channel(scales_, channel_axis)) : filter;
}

}  // namespace pt2c::xnnpack
