// A constant factor or offset for each channel, after a convolution or a linear layer.

#include "passes/fusions/channel_scale.h"

#include <algorithm>

#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

const Constant& float32_constant(const Arg& arg) {
  const Constant* known = Builder::current().graph().constant_of(arg.value());
  require(known != nullptr && known->dtype == DType::Float32 && known->numel() > 0,
          "it is no float32 constant");
  return *known;
}

bool is_convolution(const Dispatcher::Call& layer) { return layer.op->name == "aten::convolution"; }

/// `operand` as it broadcasts against the result of `layer`, if it varies by channel at most.
std::optional<PerChannel> along_channels(const Found& found, const Pattern& layer, Tensor operand) {
  const Tensor y = found[layer];
  const int64_t axis = is_convolution(found.call(layer)) ? 1 - y.rank() : -1;
  const std::optional<int64_t> channels = y.size(axis).static_value();
  const bool is_uniform = operand.numel().is(1);
  if (!channels || operand.dtype() != DType::Float32 || !same(found.type().shape, y.shape()) ||
      !(is_uniform || (operand.rank() >= -axis && operand.size(axis).is(operand.numel())))) {
    return std::nullopt;
  }
  PerChannel values;
  for (const Element each : float32_constant(operand).elements()) values.push_back(each.real);
  values.resize(static_cast<size_t>(*channels), values[0]);
  return values;
}

}  // namespace

PerChannel per_channel(const Arg& vector, int64_t channels, double absent) {
  PerChannel values(static_cast<size_t>(channels), absent);
  if (vector.is_none()) return values;
  const Constant& known = float32_constant(vector);
  require(known.sizes == Ints{channels}, "it has not one element for each channel");
  std::ranges::transform(known.elements(), values.begin(), &Element::real);
  return values;
}

Tensor with_channels_scaled(const Found& found, const Pattern& layer, const PerChannel& scales,
                            const PerChannel& shifts) {
  Builder& builder = Builder::current();
  const Dispatcher::Call& original = found.call(layer);
  Args args = original.args;
  const calls::Layer operands(args);
  const Constant& weight = float32_constant(operands.weight);
  const size_t axis = is_convolution(original) && calls::Convolution{args}.is_transposed ? 1 : 0;
  require(weight.sizes.size() > 1 && weight.sizes[axis] == std::ssize(scales),
          "no axis of the weight has all the channels");
  const PerChannel bias = per_channel(operands.bias, std::ssize(scales), 0);
  std::vector<Element> new_bias;
  for (size_t i = 0; i < bias.size(); ++i) {
    new_bias.push_back(Element::of_real(bias[i] * scales[i] + shifts[i]));
    require(std::isfinite(static_cast<float>(scales[i])) &&
                std::isfinite(static_cast<float>(new_bias[i].real)),
            "a factor is not finite");
  }
  const std::string_view name = builder.graph()[operands.weight.value()].name;
  if (std::ranges::any_of(scales, [](double scale) { return scale != 1; })) {
    require(found.has_one_user(Tensor(operands.weight.value())),
            "the weight would be stored twice");
    operands.weight = builder.constant(weight.scaled(axis, {scales.begin(), scales.end()}), name);
  }
  const auto is_zero = [](Element each) { return each.real == 0; };
  if (!operands.bias.is_none() || !std::ranges::all_of(new_bias, is_zero)) {
    operands.bias =
        builder.constant(Constant::from_elements(DType::Float32, {std::ssize(bias)}, new_bias),
                         builder.context().keep(std::string(name) + "_bias"));
  }
  found.blame(layer);
  return call(original.op->name, std::move(args));
}

void add_channel_scale_fusions(Fusions& fusions) {
  const Pattern operand = Pattern::constant();
  const Pattern layer =
      Pattern::call("aten::convolution aten::linear", {Pattern::any(), Pattern::constant()});
  fusions.add(layer * operand, [=](const Found& found) -> MaybeTensor {
    const std::optional<PerChannel> scales = along_channels(found, layer, found[operand]);
    const auto is_small = [](double scale) { return std::fabs(scale) < 0.125; };
    const bool may_underflow = Dispatcher::current().target().choices.narrows_weights &&
                               !is_convolution(found.call(layer));
    if (!scales || (may_underflow && std::ranges::any_of(*scales, is_small))) return std::nullopt;
    return with_channels_scaled(found, layer, *scales, PerChannel(scales->size(), 0));
  });
  fusions.add(layer + operand, [=](const Found& found) -> MaybeTensor {
    const std::optional<PerChannel> shifts = along_channels(found, layer, found[operand]);
    if (!shifts) return std::nullopt;
    return with_channels_scaled(found, layer, PerChannel(shifts->size(), 1), *shifts);
  });
}

}  // namespace pt2c
