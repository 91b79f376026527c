// Linear layers and convolutions.

#include "devices/xnnpack/rules/layers.h"
#include "devices/xnnpack/rules/fused.h"
#include "devices/xnnpack/rules/weights.h"
#include "ops/padding.h"

namespace pt2c::xnnpack {
namespace {

constexpr int64_t kTransposedWeights = 1;

void require_trusted_layer(std::string_view kind, const FusedCall& call) {
  require_trust(std::string(kind) + (call.is_clamped() ? "+Clamp" : ""));
}

/// The last `axes` of `x` share a scale and a zero point, which XNNPACK chooses as PyTorch does.
Tensor dynamically_quantized(Tensor x, int64_t axes) {
  return Op("Convert", {x})
      .quantized({.kind = Quantization::Kind::Dynamic, .axis = axes})
      .shaped(x.shape());
}

/// PyTorch chooses one scale for the whole input, and XNNPACK's linear layer one for each row. Its
/// convolution chooses one for each image, so the rows become the pixels of one.
Tensor dynamic_linear(const LayerOperands& in, const FusedCall& call, const Shape& shape) {
  const Ints& sizes = in.weight().sizes;
  const Dim rows = in.input.numel() / sizes[1];
  const Tensor image = dynamically_quantized(reshape(in.input, {1, 1, rows, sizes[1]}), 3);
  const Tensor filter = in.filter(in.weight().reshaped({sizes[0], 1, 1, sizes[1]}), 0);
  // A stride changes nothing along an axis of 1, but keeps XNNPACK from making it a linear layer.
  const Sliding sliding{.kernel = {1, 1}, .stride = {2, 1}};
  const Op op = convolution_op("Conv2d", sliding, {sizes[1], sizes[0], 1}, image, filter, in.bias);
  return reshape(finishing(op, call).shaped({1, 1, rows, sizes[0]}), shape);
}

/// Takes a padding of zeros around `x` into the convolution's own.
Tensor without_padding(Tensor x, Sliding& sliding) {
  const Args* args = made_by("aten::constant_pad_nd", x);
  if (args == nullptr) return x;
  const calls::Pad pad{*args};
  if (!is_exactly(tensor_of(pad.filler), 0)) return x;
  Sliding wider = sliding;
  for (const auto& [axis, before, after] : margins_of(x, sizes_in(pad.amounts))) {
    if (axis != 1 && axis != 2) return x;
    wider.before[axis - 1] = wider.before[axis - 1] + before;
    wider.after[axis - 1] = wider.after[axis - 1] + after;
  }
  sliding = wider;
  return tensor_of(pad.input);
}

}  // namespace

Args Sliding::fields() const {
  return {before[0], after[1],  after[0],  before[1],   kernel[0],
          kernel[1], stride[0], stride[1], dilation[0], dilation[1]};
}

Op convolution_op(std::string_view kind, const Sliding& sliding, const Groups& groups, Tensor x,
                  Tensor filter, MaybeTensor bias) {
  Args fields = sliding.fields();
  fields.insert(fields.end(), {groups.inputs, groups.outputs, groups.count, sliding.extra[0],
                               sliding.extra[1], x, filter, bias});
  return {kind, std::move(fields)};
}

Tensor weight_only_linear(Tensor x, Tensor filter, MaybeTensor bias, const Shape& shape) {
  const Tensor y = Op("FullyConnected", {x, filter, {}}).shaped(shape);
  return bias ? y + *bias : y;
}

Tensor linear(const FusedCall& call) {
  require_trusted_layer("FullyConnected", call);
  const Shape shape = result_types()[0].shape;
  require(!shape.empty(), "its weight is no matrix");
  const LayerOperands in(call, 0, shape.back());
  require(in.weight().sizes.size() == 2, "its weight is no matrix");
  if (in.is_dynamic) return dynamic_linear(in, call, shape);
  if (in.has_quantized_weight() && !call.quantizer && in.bias) {
    const Tensor y = weight_only_linear(in.input, in.filter(in.weight(), 0), in.bias, shape);
    return clamped(y, call.low, call.high);
  }
  // The runtime packs the weight anyway, and can do so from either order.
  const std::optional<Constant> transposed = in.weight().permuted({1, 0});
  const bool is_transposed = !in.has_quantized_weight() && !in.weight().is_contiguous() &&
                             transposed && transposed->is_contiguous();
  Op op("FullyConnected",
        {in.input, in.filter(is_transposed ? transposed : in.weight(), 0), in.bias});
  return finishing(op.flags(is_transposed ? kTransposedWeights : 0), call).shaped(shape);
}

Tensor convolution(const FusedCall& call) {
  const Shape shape = result_types()[0].shape;
  const calls::Convolution conv{call.args};
  const bool is_transposed = conv.is_transposed;
  const int64_t count = fixed(conv.groups, "the number of groups");
  const LayerOperands in(call, is_transposed ? 1 : 0, shape[3]);
  const Constant& weight = in.weight();
  const Groups groups{in.input.size(3) / count, shape[3] / count, count};
  Sliding sliding{{weight.sizes[2], weight.sizes[3]},
                  pair_of(conv.stride),
                  pair_of(conv.padding),
                  pair_of(conv.padding),
                  pair_of(conv.dilation),
                  pair_of(conv.output_padding)};
  require(call.quantizer || in.is_dynamic || !in.has_quantized_weight(),
          "its weight is quantised, but not its input and its result");
  require(!in.is_dynamic || (shape[0].is(1) && !is_transposed && count == 1 &&
                             !(sliding.kernel[0] * sliding.kernel[1]).is(1)),
          "XNNPACK would not choose one scale for all of its input");
  Tensor x = in.is_dynamic ? dynamically_quantized(in.input, 3) : in.input;
  if (!is_transposed) x = without_padding(x, sliding);

  const auto emit = [&](std::string_view kind, Tensor filter) {
    require_trusted_layer(kind, call);
    return finishing(convolution_op(kind, sliding, groups, x, filter, in.bias), call).shaped(shape);
  };
  if (is_transposed) {
    for (const size_t axis : {0, 1}) {
      require(surely(shape[axis + 1] >= conv.stride[axis]),
              "its result may be smaller than its stride, at which ExecuTorch 1.0 crashes");
    }
    require(surely(sliding.extra[0] < sliding.stride[0] && sliding.extra[1] < sliding.stride[1]),
            "its output padding is not below its stride");
    const Ints& sizes = weight.sizes;
    std::optional<Constant> view =
        weight.reshaped({count, sizes[0] / count, sizes[1], sizes[2], sizes[3]});
    if (view) view = view->permuted({0, 2, 3, 4, 1});
    // The groups lie apart in the archive, so only a copy has them in one axis.
    if (view && count > 1) view = Constant::from_bytes(view->dtype, view->sizes, view->bytes());
    if (view) view = view->reshaped({count * sizes[1], sizes[2], sizes[3], sizes[0] / count});
    return emit("ConvTranspose2d", in.filter(view, 0));
  }
  if (count == 1 || !groups.inputs.is(1))
    return emit("Conv2d", in.filter(weight.permuted({0, 2, 3, 1}), 0));
  const Tensor filter = in.filter(weight.permuted({1, 2, 3, 0}), 3);
  if (call.quantizer) return emit("DepthwiseConv2d", filter);
  return depthwise(x, sliding, filter, in.bias, {call.low, call.high}, shape);
}

}  // namespace pt2c::xnnpack
