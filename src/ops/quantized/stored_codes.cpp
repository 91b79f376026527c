#include "ops/quantized/stored_codes.h"

#include <algorithm>

#include "ops/fused.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/grouped.h"

namespace pt2c {
namespace {

std::vector<double> reals_of(const Arg& arg, std::string_view what) {
  const Tensor x = tensor_of(arg);
  if (!is_constant(x)) refuse("its " + std::string(what) + " is computed at run time");
  std::vector<double> values;
  for (const Element each : constant_of(x).elements()) values.push_back(each.real);
  return values;
}

std::vector<double> for_each_channel(std::vector<double> values, size_t channels) {
  require(values.size() == 1 || values.size() == channels, "it has not one scale for each channel");
  values.resize(channels, values[0]);
  return values;
}

}  // namespace

std::vector<double> StoredCodes::channel_scales(int64_t channel_axis, int64_t channels) const {
  require(codes.dtype() == DType::Int8, "its weight is not int8");
  require(scales.size() == 1 || axis == channel_axis,
          "its weight's scales lie along another axis than the output channels");
  return for_each_channel(scales, channels);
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

Ints bias_codes(const Arg& operand, const std::vector<double>& steps, double largest) {
  if (operand.is_none()) return Ints(steps.size());
  const std::vector<double> values = bias_values(operand, steps.size());
  Ints codes;
  for (size_t i = 0; i < values.size(); ++i) {
    require(std::fabs(values[i] / steps[i]) < largest, "its bias does not fit 32 bits");
    codes.push_back(std::llround(values[i] / steps[i]));
  }
  return codes;
}

Tensor scale_vector(const std::vector<double>& scales) {
  const auto is_usable = [](double scale) {
    return std::isnormal(static_cast<float>(scale)) && scale > 0;
  };
  require(std::ranges::all_of(scales, is_usable), "a scale is out of range");
  return constant(scales, {std::ssize(scales)}, DType::Float32);
}

void require_rescaling(double factor, double least, double most) {
  constexpr double kMargin = 1.001;
  require(factor > least * kMargin && factor * kMargin < most, "its scales are too far apart");
}

}  // namespace pt2c
