// Linear layers and convolutions.

#include "formats/litert/rules/images.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/grouped.h"
#include "ops/quantized/stored_codes.h"

namespace pt2c::litert {
namespace {

class Layer {
 public:
  /// `channel_axis` is the axis of the call's weight that has the output channels.
  Layer(const FusedCall& call, int64_t channel_axis)
      : call_(call), channels_(fixed(result_types()[0].shape.back(), "the number of channels")) {
    const std::optional<StoredCodes> stored = stored_codes(calls::Layer(call.args).weight);
    weight = stored ? stored->codes : value_of(calls::Layer(call.args).weight);
    if (stored) scales_ = stored->channel_scales(channel_axis, channels_);
    // XNNPACK takes no other, and the runtime's own kernels make the largest float of an infinity.
    require(is_constant(weight) && !weight.numel().is(0), "its weight is empty, or no constant");
    require(stored || !call.quantizer, "its weight is not quantised");
    input = operand_of(call, call.input());
    if (!call.quantizer) input = cast(input, DType::Float32);
    require(!call.quantizer || call.quantizer->dtype == input.dtype(),
            "its quantised operands differ in dtype");
  }

  /// The weight with its axes in this order, of which `channel_axis` has the output channels.
  Tensor filter(const Ints& axes, int64_t channel_axis) const {
    const Constant moved = constant_of(constant_like(weight, constant_of(weight).permuted(axes)));
    if (scales_.empty()) return kept_narrow(constant_like(weight, moved.cast_to(DType::Float32)));
    const Tensor codes = as_quantized(constant_like(weight, moved),
                                      {.scales = scale_vector(scales_).id(), .axis = channel_axis});
    if (call_.quantizer || is_widened_by_kernel()) return codes;
    return Op("DEQUANTIZE", {codes}).since(5).yielding(DType::Float32).like(codes);
  }

  /// The GPU fails at a matrix that is dequantised apart from its layer.
  bool is_widened_by_kernel() const {
    return !scales_.empty() && !call_.quantizer && weight.rank() == 2 && is_for_device();
  }

  Tensor bias() const {
    const Arg& given = calls::Layer(call_.args).bias;
    if (call_.quantizer) return bias_as_codes();
    if (given.value()) return expand(cast(tensor_of(given), DType::Float32), {channels_});
    return constant(
        given.is_none() ? std::vector<double>(channels_) : bias_values(given, channels_),
        {channels_}, DType::Float32);
  }

  Tensor input;
  Tensor weight;

 private:
  Tensor bias_as_codes() const {
    std::vector<double> steps = scales_;
    for (double& step : steps) {
      step *= quantization_of(input).scale;
      require_rescaling(step / call_.quantizer.value().scale, 0x1p-31, 0x1p7);
    }
    // The kernel adds its products to the bias, in 32 bits or in 48.
    const bool is_wide = input.dtype() == DType::Int16;
    const auto terms =
        static_cast<double>(constant_of(weight).numel()) / static_cast<double>(channels_);
    const Ints codes = bias_codes(calls::Layer(call_.args).bias, steps,
                                  is_wide ? 0x1p39 : INT32_MAX - 0x1p15 * terms);
    return as_quantized(constant(codes, {channels_}, is_wide ? DType::Int64 : DType::Int32),
                        {.scales = scale_vector(steps).id()});
  }

  const FusedCall& call_;
  int64_t channels_;
  /// For each output channel. Empty for a weight of floats.
  std::vector<double> scales_;
};

/// The kernel spreads all of its windows, and the padding is then cut off.
Tensor transposed_convolution(const FusedCall& call, const Layer& in, const Windows& windows) {
  const Shape shape = result_types()[0].shape;
  Shape spread = shape;
  for (size_t i = 0; i < 2; ++i) {
    const Window& window = windows[i];
    spread[1 + i] = (in.input.shape()[1 + i] - 1) * window.stride + window.kernel;
    require(window.dilation.is(1) && calls::Convolution{call.args}.groups.is(1) &&
                surely(window.padding + shape[1 + i] <= spread[1 + i]),
            "it is dilated or grouped, or reaches beyond its windows");
  }
  require(in.input.dtype() != DType::Int16, "it is quantised to int16");
  const Ending ending(call);
  Op op("TRANSPOSE_CONV", {vector_of(spread), in.filter({1, 2, 3, 0}, 0), in.input, in.bias()});
  op.since(ending.has_activation() ? 4 : 3).quantized({}, DType::Float32);
  const Tensor y = ending.emit(sliding(op, Padded::kValid, windows), spread);
  return narrow(narrow(y, 1, windows[0].padding, shape[1]), 2, windows[1].padding, shape[2]);
}

}  // namespace

Tensor linear(const FusedCall& call) {
  require(!result_types()[0].shape.empty(), "its weight is no matrix");
  const Layer in(call, 0);
  require(in.weight.rank() == 2, "its weight is no matrix");
  const Arg& given_bias = calls::Layer(call.args).bias;
  require(!given_bias.value() || tensor_of(given_bias).rank() <= 1, "its bias is no vector");
  // The GPU misreads a lone vector, and fails at a bias that varies.
  const bool has_varying_bias = given_bias.value() && !is_constant(tensor_of(given_bias));
  if (static_sizes(in.input.shape()) &&
      (in.input.rank() == 1 || (has_varying_bias && !call.quantizer))) {
    require(!has_varying_bias || !(call.is_clamped() || call.quantizer),
            "its bias varies, and its result is clamped or quantised");
    FusedCall plain = call;
    Type type = result_types()[0];
    if (has_varying_bias) {
      calls::Layer(plain.args).bias = {};
      return plain.emit(type) + tensor_of(given_bias);
    }
    plain.input().replace_leaves(
        [](Arg& leaf) { leaf = leaf.value() ? Arg(unsqueeze(Tensor(leaf.value()), 0)) : leaf; });
    type.shape.insert(type.shape.begin(), 1);
    return squeeze(plain.emit(type), 0);
  }
  const Ending ending(call);
  const bool keeps_axes = in.input.rank() != 2;
  const MaybeTensor bias = given_bias.is_none() ? MaybeTensor() : in.bias();
  return ending.emit(
      Op("FULLY_CONNECTED", {in.input}, {in.filter({0, 1}, 0), bias})
          .with("keep_num_dims", keeps_axes)
          .with("asymmetric_quantize_inputs", in.is_widened_by_kernel() ? Arg(true) : Arg())
          .since(in.is_widened_by_kernel() ? 12
                 : keeps_axes              ? 5
                                           : 1),
      result_types()[0].shape);
}

Tensor convolution(const FusedCall& call) {
  const calls::Convolution conv{call.args};
  const Layer in(call, conv.is_transposed ? 1 : 0);
  const Windows windows =
      windows_of(2, last_sizes(in.weight, 2), conv.stride, conv.padding, conv.dilation);
  if (conv.is_transposed) return transposed_convolution(call, in, windows);
  const Shape shape = result_types()[0].shape;
  auto [x, padding] = padded(in.input, windows, quantization_of(in.input).zero);
  const bool is_depthwise = !conv.groups.is(1) && in.weight.size(1).is(1);
  // The GPU misreads a multiplier beside a filter of one element.
  if (const Dim copies = shape[3] / conv.groups; is_depthwise && !copies.is(1) &&
                                                 product(last_sizes(in.weight, 2)).is(1) &&
                                                 static_sizes(shape)) {
    const Tensors columns(copies.constant_term(),
                          reshape(x, {x.size(0), x.size(1) * x.size(2), x.size(3), 1}));
    x = reshape(cat(columns, 3), resized(x, 3, shape[3]));
  }
  Op op = !is_depthwise ? Op("CONV_2D", {x}, {in.filter({0, 2, 3, 1}, 0), in.bias()})
                              .since(conv.groups.is(1) ? 1 : 6)
                        : Op("DEPTHWISE_CONV_2D", {x}, {in.filter({1, 2, 3, 0}, 3), in.bias()})
                              .with("depth_multiplier", shape[3] / x.size(3))
                              .since(product(conv.dilation).is(1) ? 1 : 2);
  op.with("dilation_h_factor", windows[0].dilation).with("dilation_w_factor", windows[1].dilation);
  return Ending(call).emit(sliding(op, padding, windows), shape);
}

}  // namespace pt2c::litert
