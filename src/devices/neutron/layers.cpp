#include "devices/neutron/layers.h"

#include "quant/arguments.h"
#include "quant/memory_order.h"
#include "quant/queries.h"

namespace pt2c::npu::nxp {
namespace {

using quant::item;

/// Of the i.MX RT700. Channels are padded to a multiple of it.
constexpr int64_t kMacs = 8;
/// Of a kernel, a stride or a dilation.
constexpr int64_t kLargestExtent = 4096;
constexpr int64_t kLargestVolume = 65535;
constexpr std::string_view kShrink = "split it into several smaller layers";

void require_constant(Layer& layer, std::string_view what, ValueId id, DType dtype) {
  layer.require_quantized(what, id, {dtype});
  layer.require_static(what, id);
}

void transposed_convolution(Layer& layer, size_t axis, Dim kernel) {
  constexpr std::string_view kHelp = "use an upsample and an ordinary convolution instead";
  const Dim stride = item(layer.arg("stride"), axis, 1);
  layer.require_at_most("number of groups", layer.arg("groups").dim(), 1, kHelp);
  layer.require(!layer.size(layer.input(), -3).is(1), kHelp,
                "it is transposed and has one input channel, which counts as depthwise");
  layer.require_at_most("dilation", item(layer.arg("dilation"), axis, 1), 1, kHelp);
  layer.require_at_most("stride", stride, 2, kHelp);
  layer.require_at_most("stride", stride, kernel, "make the kernel as large as the stride");
  layer.require_at_most("padding", item(layer.arg("padding"), axis, 0), kernel - 1,
                        "pad by less than the kernel's size, and slice the result");
}

void ordinary_convolution(Layer& layer, size_t axis, Dim kernel) {
  const Dim dilation = item(layer.arg("dilation"), axis, 1);
  layer.require_at_most("stride", item(layer.arg("stride"), axis, 1), kLargestExtent, kShrink);
  layer.require_at_most("dilation", dilation, kLargestExtent, kShrink);
  layer.require(item(layer.arg("output_padding"), axis, 0).is(0), "leave it at 0",
                "it has output padding, and is not transposed");
  layer.require(layer.arg("padding").text() != "same" || (dilation * (kernel - 1) % 2).is(0),
                "pad with F.pad before it, or use a kernel of odd size",
                "its padding, \"same\", is uneven and lowers to a pad in float");
}

/// An Edge program transposes the weight, and may quantise it again.
ValueId before_transposition(const quant::Index& index, ValueId weight) {
  const ValueId parent = quant::parent_of(index, weight);
  const NodeId producer = index.producer(parent ? parent : weight);
  return index.family(producer) == quant::Family::Permute ? index.input(producer) : weight;
}

/// Returns the number of axes that it pools.
size_t pool(Layer& layer) {
  const size_t axes = contains(layer.stem(), "1d") ? 1 : 2;
  require_activations(layer);
  layer.require(layer.rank(layer.input()) == axes + 2, "add one with unsqueeze(0)",
                "its input has no batch axis");
  layer.require(!layer.arg("ceil_mode").boolean(),
                "pad the input so that the windows fit, and leave ceil_mode off",
                "it has ceil_mode=True");
  layer.require_shared_quantization(layer.input());
  for (size_t axis = 0; axis < axes; ++axis) {
    const Dim stride = item(layer.arg("stride"), axis, item(layer.arg("kernel_size"), axis, 1));
    layer.require_at_most("stride", stride, kLargestExtent, kShrink);
  }
  return axes;
}

}  // namespace

void require_activations(Layer& layer) {
  layer.require_quantized("input", layer.input(), kActivations);
  layer.require_quantized("result", layer.result(), kActivations);
}

void convolution(Layer& layer) {
  const ValueId weight = layer.tensor("weight");
  layer.require(layer.rank(weight) == 4,
                "write it with 2-D convolutions, as NeutronQuantizer does for a 1-D one",
                "it is not a 2-D convolution");
  layer.require_quantized("input", layer.input(), kActivations);
  require_constant(layer, "weight", weight, DType::Int8);
  if (const ValueId bias = layer.tensor("bias"))
    require_constant(layer, "bias", bias, DType::Int32);
  layer.require_quantized("result", layer.result(), kActivations);

  const bool is_transposed =
      contains(layer.stem(), "transpose") || layer.arg("transposed").boolean();
  Dim volume = ceil_div(layer.size(layer.input(), -3), kMacs) * kMacs;
  for (const int axis : {0, 1}) {
    const Dim kernel = layer.size(weight, 2 + axis);
    volume = volume * kernel;
    layer.require_at_most("kernel size", kernel, kLargestExtent, kShrink);
    (is_transposed ? transposed_convolution : ordinary_convolution)(layer, axis, kernel);
  }
  layer.require_at_most("kernel area times its input channels (in multiples of 8)", volume,
                        kLargestVolume, "split the input's channels, and add the results");
}

void linear(Layer& layer) {
  const bool is_addmm = layer.stem() == "addmm";
  const ValueId input = is_addmm ? layer.tensor("mat1") : layer.input();
  const ValueId weight = layer.node().args[is_addmm ? 2 : 1].value();
  const ValueId bias = layer.tensor(is_addmm ? "self" : "bias");
  layer.require(layer.rank(weight) == 2, "use torch.bmm on two tensors of rank 3",
                "its second operand has rank {}, and not 2", layer.rank(weight));
  layer.require_quantized("input", input, kActivations);
  const ValueId stored = before_transposition(layer.index(), weight);
  const quant::Quantization* grid = layer.quantization(stored);
  // NXP's passes carry a quantisation past a transposition or a view only if it is per tensor.
  layer.require(grid == nullptr || !grid->axis || (layer.stem() != "linear" && stored == weight),
                "quantise the weight per tensor", "its weight is quantised per channel");
  layer.require_quantized("weight", weight, {DType::Int8});
  layer.require_static("weight", stored);
  if (bias) {
    require_constant(layer, "bias", bias, DType::Int32);
    const Dim columns = layer.size(layer.result(), -1);
    layer.require(layer.rank(bias) > 0 && layer.size(bias, -1).is(columns) &&
                      product(layer.shape(bias)).is(columns),
                  "add it in a step of its own", "its bias, of shape {}, is not one row",
                  to_string(layer.shape(bias)));
  }
  layer.require_quantized("result", layer.result(), kActivations);
  for (const std::string_view name : {"alpha", "beta"}) {
    layer.require(!is_addmm || quant::is_number(layer.arg(name), 1),
                  "multiply it into the weight or the bias", "its {} is {}, and not 1", name,
                  to_string(layer.arg(name)));
  }
  layer.require(layer.rank(input) <= 2 || quant::is_row_major(layer.index().graph(), input),
                "call .contiguous() on the input",
                "its input is not contiguous, so it lowers to several operators in float");
}

void bmm(Layer& layer) {
  for (const ValueId operand : layer.operands()) {
    layer.require_quantized("input", operand, kActivations);
    const quant::Quantization* grid = layer.quantization(operand);
    if (grid == nullptr) continue;
    layer.require(!grid->axis && grid->zero_points[0] == 0,
                  "quantise both inputs symmetrically and per tensor",
                  "its input ({}) does not have one zero point of 0", to_string(*grid));
  }
  layer.require_quantized("result", layer.result(), kActivations);
}

void avg_pool(Layer& layer) {
  const size_t axes = pool(layer);
  layer.require(layer.arg("divisor_override").is_none(), "multiply the result instead",
                "it has a divisor_override");
  layer.require(layer.arg("count_include_pad").boolean() || quant::are_all(layer.arg("padding"), 0),
                "count the padding, or pad by nothing", "it pads with count_include_pad=False");
  for (size_t axis = 0; axis < axes; ++axis) {
    layer.require_at_most("kernel size", item(layer.arg("kernel_size"), axis, 1), kLargestExtent,
                          kShrink);
  }
}

void max_pool(Layer& layer) {
  for (const ValueId other : layer.node().results) {
    layer.require(other == layer.result() ||
                      (layer.index().users(other).empty() && !layer.index().is_output(other)),
                  "leave return_indices off", "its indices are used");
  }
  const size_t axes = pool(layer);
  for (size_t axis = 0; axis < axes; ++axis) {
    layer.require_at_most("dilation", item(layer.arg("dilation"), axis, 1), 1, "pool without one");
  }
}

void adaptive_pool(Layer& layer) {
  for (auto axis = -static_cast<int64_t>(pool(layer)); axis < 0; ++axis) {
    const Dim from = layer.size(layer.input(), axis);
    const Dim to = max(layer.size(layer.result(), axis), 1);
    layer.require((from % to).is(0), "choose sizes that divide",
                  "its output size, {}, does not divide its input size, {}", to_string(to),
                  to_string(from));
    layer.require_at_most("window size", from / to, kLargestExtent, kShrink);
  }
}

}  // namespace pt2c::npu::nxp
