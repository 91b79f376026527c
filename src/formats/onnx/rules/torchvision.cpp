#include "formats/onnx/op.h"
#include "ops/vision/detection.h"

namespace pt2c::onnx {
namespace {

Tensor nms(Tensor boxes, Tensor scores, double threshold) {
  require(threshold >= 0, "NonMaxSuppression takes no negative threshold");
  // A box whose corners are swapped overlaps nothing, but ONNX would put them in order.
  const Tensor low = narrow(boxes, 1, 0, 2);
  const Tensor corners = cat({low, maximum(low, narrow(boxes, 1, 2, 2))}, 1);
  const Tensor kept =
      Op("NonMaxSuppression",
         {unsqueeze(corners, 0), reshape(scores, {1, 1, scores.size(0)}), constant({INT32_MAX}),
          constant(std::vector<double>{overlap_limit(threshold)}, {1}, DType::Float32)})
          .shaped({data_dependent_size(scores.size(0)), 3});
  return select(kept, 1, 2);
}

Tensor roi_align(Tensor x, Tensor rois, double scale, Dim height, Dim width, int64_t sampling_ratio,
                 bool aligned) {
  if (aligned && target_opset() < 16)
    throw Refusal{"RoiAlign has aligned pixels only from opset 16", kOpsetTooLow};
  // The attribute would round the scale to float32.
  const Tensor boxes = narrow(rois, 1, 1, 4) * scale;
  Op op("RoiAlign", {x, boxes, cast(select(rois, 1, 0), DType::Int64)});
  if (target_opset() >= 16)
    op.with("coordinate_transformation_mode", aligned ? "half_pixel" : "output_half_pixel");
  op.with("output_height", height).with("output_width", width);
  op.with("sampling_ratio", max(sampling_ratio, 0));
  return op.shaped({rois.size(0), x.size(1), height, width});
}

/// The second result serves only the backward pass, and torchvision's own function drops it.
Tensors roi_pool(Tensor x, Tensor rois, double scale, Dim height, Dim width) {
  Op op("MaxRoiPool", {x, rois});
  op.with("pooled_shape", Shape{height, width}).with("spatial_scale", scale);
  return {op.shaped({rois.size(0), x.size(1), height, width}), Tensor()};
}

Tensor deform_conv2d(Tensor x, Tensor weight, Tensor offset, Tensor mask, Tensor bias, Dim stride_h,
                     Dim stride_w, Dim pad_h, Dim pad_w, Dim dilation_h, Dim dilation_w, Dim groups,
                     Dim offset_groups, bool use_mask) {
  return Op("DeformConv", {x, weight, offset, bias, use_mask ? Arg(mask) : Arg()})
      .with("strides", Shape{stride_h, stride_w})
      .with("pads", Shape{pad_h, pad_w, pad_h, pad_w})
      .with("dilations", Shape{dilation_h, dilation_w})
      .with("group", groups)
      .with("offset_group", offset_groups)
      .shaped({x.size(0), weight.size(0), offset.size(2), offset.size(3)});
}

}  // namespace

void add_torchvision_rules(RuleSet& rules) {
  rules.add("torchvision::nms", nms);
  rules.add("torchvision::roi_align", roi_align);
  rules.add("torchvision::roi_pool", roi_pool);
  rules.add("torchvision::deform_conv2d", deform_conv2d).since(19);
}

}  // namespace pt2c::onnx
