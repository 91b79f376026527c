#include "formats/executorch/edge/op.h"
#include "ops/core/control.h"

namespace pt2c::edge {
namespace {

using Sizes = const Shape&;

/// On one image, a 1x1 convolution is a matrix product as it lies, and that kernel is far faster.
Tensor mix_channels(Tensor x, Tensor weight, MaybeTensor bias) {
  Tensor y = matmul(flatten(weight, 1), reshape(x, {x.size(1), x.numel() / x.size(1)}));
  if (bias) y = y + unsqueeze(*bias, 1);
  return reshape(y, resized(x, 1, weight.size(0)));
}

/// Applies `add_tap(total, tap)` for each of `count` taps.
template <typename Step>
Tensor over_taps(Tensor total, Dim count, Step add_tap) {
  constexpr int64_t kMostUnrolledTaps = 256;
  if (const std::optional<int64_t> taps = count.static_value();
      taps && *taps <= kMostUnrolledTaps) {
    for (const int64_t tap : axis_range(0, *taps)) total = add_tap(total, Dim(tap));
    return total;
  }
  return loop_over(count, {total}, [&](Dim tap, const Tensors& carried) {
    return Tensors{add_tap(carried[0], tap)};
  })[0];
}

/// One 2-d convolution of all frames for each tap in depth. Unlike unfolding the windows, this
/// needs no more memory than a few copies of the input and the result.
Tensor convolve_frames(Tensor x, Tensor weight, Sizes stride, Sizes padding, Sizes dilation,
                       bool transposed, Sizes output_padding, Dim groups) {
  const Shape result = result_types()[0].shape;
  const auto in_plane = [](Sizes sizes) { return Shape(sizes.begin() + 1, sizes.end()); };
  const auto with_depth = [&](Dim depth) {
    return Shape{result[0], depth, result[1], result[3], result[4]};
  };
  const auto convolve = [&](Tensor frames, Dim tap) {
    const Tensor y = call("aten::convolution", {flatten(frames, 0, 1),
                                                select(weight, 2, tap),
                                                {},
                                                in_plane(stride),
                                                in_plane(padding),
                                                in_plane(dilation),
                                                transposed,
                                                in_plane(output_padding),
                                                groups});
    return reshape(y, with_depth(frames.size(1)));
  };
  const auto taken = [&](Tensor frames, Dim tap, Dim count) {
    return narrow(frames, 1, tap * dilation[0], count, stride[0]);
  };

  if (!transposed) {
    const Tensor frames = transpose(
        call("aten::constant_pad_nd", {x, Shape{0, 0, 0, 0, padding[0], padding[0]}}), 1, 2);
    const auto gather_tap = [&](Tensor total, Dim tap) {
      return total + convolve(taken(frames, tap, result[2]), tap);
    };
    return transpose(
        over_taps(full(with_depth(result[2]), 0, x.dtype()), weight.size(2), gather_tap), 1, 2);
  }
  const Tensor frames = transpose(x, 1, 2);
  const auto spread_tap = [&](Tensor total, Dim tap) {
    const Tensor sums = taken(total, tap, x.size(2)) + convolve(frames, tap);
    const Dim start = tap * dilation[0];
    const Dim end = start + (x.size(2) - 1) * stride[0] + 1;
    return primitive("aten::slice_scatter", {total, sums, 1, start, end, stride[0]}, total.type());
  };
  const Tensor zeros = full(with_depth(result[2] + 2 * padding[0]), 0, x.dtype());
  return transpose(narrow(over_taps(zeros, weight.size(2), spread_tap), 1, padding[0], result[2]),
                   1, 2);
}

Tensor convolution(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride, Sizes padding,
                   Sizes dilation, bool transposed, Sizes output_padding, Dim groups) {
  require_elements(x);
  const bool is_pointwise = product(sizes_between(weight, 2, weight.rank())).is(1) &&
                            product(stride).is(1) && same(padding, Shape(padding.size(), 0));
  if (is_pointwise && groups.is(1) && !transposed && x.size(0).is(1) && !is_half(x.dtype()))
    return mix_channels(x, weight, bias);
  if (x.rank() <= 4) return Op::current().in_float32().result();
  require(x.rank() == 5, "it has more than three spatial axes");
  const DType dtype = compute_type(x.dtype());
  const Tensor y = convolve_frames(cast(x, dtype), cast(weight, dtype), stride, padding, dilation,
                                   transposed, output_padding, groups);
  return cast(bias ? y + along(*bias, 1, y.rank()) : y, x.dtype());
}

}  // namespace

void add_convolution_rules(RuleSet& rules) { rules.add("aten::convolution", convolution); }

}  // namespace pt2c::edge
