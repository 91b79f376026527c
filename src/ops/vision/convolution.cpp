// Convolutions, and the copying of windows into columns and back.

#include "ops/vision/window.h"

namespace pt2c {
namespace {

using Sizes = const Shape&;

Windows windows_for(Tensor weight, Sizes stride, Sizes padding, Sizes dilation) {
  require(weight.rank() > 2, "the weight has too few axes");
  const Shape kernel = sizes_between(weight, 2, weight.rank());
  return windows_of(kernel.size(), kernel, stride, padding, dilation);
}

Shape joined(Shape first, Sizes second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The spatial sizes of a transposed convolution.
Shape spread_sizes(Tensor x, const Windows& windows, Sizes output_padding) {
  Shape sizes = last_sizes(x, windows.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const Window& window = windows[i];
    sizes[i] =
        (sizes[i] - 1) * window.stride + window.extent() - 2 * window.padding + output_padding[i];
  }
  return sizes;
}

Tensor convolution(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride, Sizes padding,
                   Sizes dilation, bool transposed, Sizes output_padding, Dim groups) {
  if (x.rank() + 1 == weight.rank()) {
    return squeeze(convolution(unsqueeze(x, 0), weight, bias, stride, padding, dilation, transposed,
                               output_padding, groups),
                   0);
  }
  require(x.rank() == weight.rank(), "the input and the weight differ in rank");
  require(x.dtype() == weight.dtype(), "the input and the weight differ in dtype");
  require(
      possibly(groups > 0 && x.size(1) == (transposed ? weight.size(0) : weight.size(1) * groups)),
      "the input's channels do not fit the weight");
  const Windows windows = windows_for(weight, stride, padding, dilation);
  const Shape extra = per_axis(transposed ? output_padding : Shape{0}, windows.size());
  Shape shape =
      transposed ? with_last_sizes(x, spread_sizes(x, windows, extra)) : slid_shape(x, windows);
  shape[1] = transposed ? weight.size(1) * groups : weight.size(0);
  if (bias) bias = cast(*bias, x.dtype());
  for (size_t i = 0; transposed && i < windows.size(); ++i) {
    // Where the padding leaves nothing, kernels fail or crash.
    const auto axis = static_cast<int64_t>(i + 2);
    if (windows[i].padding.is(0) || !possibly(shape[axis] == 0 && x.size(axis) > 0)) continue;
    Shape less = each(windows, &Window::padding);
    less[i] = 0;
    return narrow(convolution(x, weight, bias, stride, less, dilation, true, extra, groups), axis,
                  windows[i].padding, shape[axis]);
  }
  return primitive(
      "aten::convolution",
      {x, weight, bias, each(windows, &Window::stride), each(windows, &Window::padding),
       each(windows, &Window::dilation), transposed, extra, groups},
      {x.dtype(), shape});
}

Tensor gather_and_multiply(Tensor x, Tensor weight, const Windows& windows, Dim groups) {
  Shape shape = slid_shape(x, windows);
  shape[1] = weight.size(0);
  const Dim depth = product(sizes_between(weight, 1, weight.rank()));
  const Dim places = product({shape.begin() + 2, shape.end()});
  const Tensor columns = reshape(unfold_windows(x, windows), {x.size(0), groups, depth, places});
  return reshape(matmul(reshape(weight, {groups, shape[1] / groups, depth}), columns), shape);
}

Tensor multiply_and_spread(Tensor x, Tensor weight, const Windows& windows, Sizes output_padding,
                           Dim groups) {
  const Shape sizes = last_sizes(x, windows.size());
  const Dim depth = weight.size(0) / groups;
  const Tensor filters =
      reshape(weight, {groups, depth, product(sizes_between(weight, 1, weight.rank()))});
  const Tensor columns =
      matmul(transpose(filters, 1, 2), reshape(x, {x.size(0), groups, depth, product(sizes)}));
  const Shape patches =
      joined({x.size(0), weight.size(1) * groups}, each(windows, &Window::kernel));
  return fold_windows(reshape(columns, joined(patches, sizes)), windows,
                      spread_sizes(x, windows, output_padding));
}

Tensor convolution_by_matmul(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride, Sizes padding,
                             Sizes dilation, bool transposed, Sizes output_padding, Dim groups) {
  const Windows windows = windows_for(weight, stride, padding, dilation);
  const Tensor y = transposed ? multiply_and_spread(x, weight, windows, output_padding, groups)
                              : gather_and_multiply(x, weight, windows, groups);
  return bias ? y + along(*bias, 1, y.rank()) : y;
}

Tensor conv(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride, Sizes padding, Sizes dilation,
            Dim groups) {
  return convolution(x, weight, bias, stride, padding, dilation, false, {}, groups);
}

Tensor conv_with_named_padding(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride,
                               std::string_view mode, Sizes dilation, Dim groups) {
  if (mode == "valid") return conv(x, weight, bias, stride, {0}, dilation, groups);
  require(mode == "same", "the padding is neither \"valid\" nor \"same\"");
  Shape even;
  Shape rest;  // Pairs from the last axis to the first.
  bool is_even = true;
  for (const Window& window : windows_for(weight, stride, {0}, dilation)) {
    const Dim total = window.extent() - 1;
    even.push_back(total / 2);
    rest.insert(rest.begin(), {0, total % 2});
    is_even = is_even && rest[1].is(0);
  }
  if (!is_even) x = call("aten::constant_pad_nd", {x, rest});
  return conv(x, weight, bias, stride, even, dilation, groups);
}

Tensor conv_transpose(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride, Sizes padding,
                      Sizes output_padding, Dim groups, Sizes dilation) {
  return convolution(x, weight, bias, stride, padding, dilation, true, output_padding, groups);
}

/// The further arguments only choose among algorithms.
Tensor convolution_with_hints(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride,
                              Sizes padding, Sizes dilation, bool transposed, Sizes output_padding,
                              Dim groups, bool /*benchmark*/, bool /*deterministic*/,
                              std::optional<bool> /*allow_tf32*/) {
  return convolution(x, weight, bias, stride, padding, dilation, transposed, output_padding,
                     groups);
}

/// The input is `[time, batch, channels]`, and the weight `[kernel, in, out]`.
Tensor conv_tbc(Tensor x, Tensor weight, Tensor bias, Dim padding) {
  const Tensor y =
      conv(permute(x, {1, 2, 0}), permute(weight, {2, 1, 0}), bias, {1}, {padding}, {1}, 1);
  return permute(y, {2, 0, 1});
}

Tensor im2col(Tensor x, Sizes kernel, Sizes dilation, Sizes padding, Sizes stride) {
  const Tensor patches = unfold_windows(x, windows_of(2, kernel, stride, padding, dilation));
  return flatten(flatten(patches, -2, -1), -4, -2);
}

Tensor col2im(Tensor x, Sizes output_size, Sizes kernel, Sizes dilation, Sizes padding,
              Sizes stride) {
  const Windows windows = windows_of(2, kernel, stride, padding, dilation);
  const Shape sizes = per_axis(output_size, 2);
  const auto [down, across] = std::pair(windows[0], windows[1]);
  const Shape patches = {x.size(-2) / (down.kernel * across.kernel), down.kernel, across.kernel,
                         down.count(sizes[0]), across.count(sizes[1])};
  return fold_windows(reshape(x, joined(sizes_between(x, 0, x.rank() - 2), patches)), windows,
                      sizes);
}

}  // namespace

void add_convolution_rules(RuleSet& rules) {
  rules.define("aten::convolution", convolution);
  rules.add("aten::convolution", convolution_by_matmul, Promote::Halves).also_complex();
  for (const std::string_view op : {"aten::conv1d", "aten::conv2d", "aten::conv3d"})
    rules.add(op, conv).also_complex();
  for (const std::string_view op : {"aten::conv1d.padding", "aten::conv2d.padding",
                                    "aten::conv3d.padding", "aten::_convolution_mode"}) {
    rules.add(op, conv_with_named_padding).also_complex();
  }
  for (const std::string_view op :
       {"aten::conv_transpose1d", "aten::conv_transpose2d.input", "aten::conv_transpose3d.input"}) {
    rules.add(op, conv_transpose).also_complex();
  }
  rules.add("aten::_convolution", convolution_with_hints);
  rules.add("aten::_convolution.deprecated", convolution_with_hints);
  rules.add("aten::conv_tbc", conv_tbc);
  rules.add("aten::im2col", im2col).also_complex();
  rules.add("aten::col2im", col2im).also_complex();
}

}  // namespace pt2c
