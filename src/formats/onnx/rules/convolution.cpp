#include "formats/onnx/op.h"
#include "ops/vision/window.h"

namespace pt2c::onnx {
namespace {

MaybeTensor convolution(Tensor x, Tensor weight, MaybeTensor bias, const Shape& stride,
                        const Shape& padding, const Shape& dilation, bool transposed,
                        const Shape& output_padding, Dim groups) {
  if (weight.numel().is(0)) return {};
  for (size_t i = 0; i < stride.size(); ++i) {
    // PyTorch allows more where the dilation is larger than the stride; ONNX Runtime does not.
    if (possibly(output_padding[i] >= stride[i])) return {};
  }
  Shape pads = padding;
  pads.insert(pads.end(), padding.begin(), padding.end());
  Op op(transposed ? "ConvTranspose" : "Conv", {x, weight, bias});
  op.with("kernel_shape", static_sizes(last_sizes(weight, stride.size())));
  op.with("strides", stride).with("pads", pads).with("dilations", dilation).with("group", groups);
  if (transposed) op.with("output_padding", output_padding);
  return op.result();
}

}  // namespace

void add_convolution_rules(RuleSet& rules) {
  rules.add("aten::convolution", convolution).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
