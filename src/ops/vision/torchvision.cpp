// Those of torchvision's operators that other operators can express.

#include "ops/vision/grid_sample.h"
#include "ops/vision/window.h"

namespace pt2c {
namespace {

/// Where each tap of each window lies before it is moved, as `[kernel, count]`.
Tensor regular_places(const Window& window, Dim count) {
  return unsqueeze(iota(window.kernel, -window.padding, window.dilation), 1) +
         iota(count, 0, window.stride);
}

Tensor deform_conv2d(Tensor x, Tensor weight, Tensor offset, Tensor mask, Tensor bias, Dim stride_h,
                     Dim stride_w, Dim pad_h, Dim pad_w, Dim dilation_h, Dim dilation_w, Dim groups,
                     Dim offset_groups, bool use_mask) {
  const Window down{weight.size(2), stride_h, pad_h, dilation_h};
  const Window across{weight.size(3), stride_w, pad_w, dilation_w};
  const Dim batch = x.size(0);
  const Dim height = offset.size(2);
  const Dim width = offset.size(3);
  // Each group of channels with offsets of its own is sampled as an image of its own.
  const Dim images = batch * offset_groups;
  const Tensor moves = reshape(offset, {images, down.kernel, across.kernel, 2, height, width});
  const Tensor rows =
      select(moves, 3, 0) + reshape(regular_places(down, height), {down.kernel, 1, height, 1});
  const Tensor columns = select(moves, 3, 1) + unsqueeze(regular_places(across, width), 1);
  Tensor samples = sample_at(reshape(x, {images, x.size(1) / offset_groups, x.size(2), x.size(3)}),
                             {flatten(rows, 1), flatten(columns, 1)}, {});
  if (use_mask) samples = samples * reshape(mask, {images, 1, samples.size(2)});

  const Dim depth = product(sizes_between(weight, 1, 4));
  const Tensor y = matmul(reshape(weight, {groups, weight.size(0) / groups, depth}),
                          reshape(samples, {batch, groups, depth, height * width}));
  return reshape(y, {batch, weight.size(0), height, width}) + along(bias, 1, 4);
}

/// Each bin reads a channel of its own, which the second result names.
Tensors ps_roi_align(Tensor x, Tensor rois, double scale, Dim height, Dim width,
                     int64_t sampling_ratio) {
  const Tensor every_bin =
      call("torchvision::roi_align", {x, rois, scale, height, width, sampling_ratio, true});
  const Dim bins = height * width;
  const Tensor channel = reshape(iota(x.size(1)), {x.size(1) / bins, height, width});
  const Tensor y =
      index_select(flatten(every_bin, 1), 1, channel * bins + reshape(iota(bins), {height, width}));
  return {y, expand(cast(channel, DType::Int32), y.shape())};
}

}  // namespace

void add_torchvision_rules(RuleSet& rules) {
  rules.add("torchvision::deform_conv2d", deform_conv2d, Promote::Halves);
  rules.add("torchvision::ps_roi_align", ps_roi_align);
}

}  // namespace pt2c
