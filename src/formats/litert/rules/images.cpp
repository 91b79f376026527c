// Pools and resizing.

#include "formats/litert/rules/images.h"

#include <algorithm>

#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/padding.h"
#include "ops/quantized/affine.h"
#include "ops/vision/pool.h"

namespace pt2c::litert {
namespace {

/// Whether the padding that the kernel calls SAME has `before` elements before the axis, and gives
/// `count` windows.
bool is_same_padding(const Window& window, Dim size, Dim before, Dim count) {
  const Dim total = max((count - 1) * window.stride + window.extent() - size, 0);
  return count.is(ceil_div(size, window.stride)) && before.is(total / 2);
}

Tensor pool(std::string_view builtin, const Padded& in, const Windows& windows) {
  // The GPU merges a padding into the pool's own, which counts for nothing.
  const std::optional<BuiltinNode> maker = producer_of(Builder::current().graph(), in.x.id());
  const bool is_at_risk = maker && maker->name() == "PAD" && in.x.dtype() == DType::Float32 &&
                          static_sizes(in.x.shape()) &&
                          (builtin != "MAX_POOL_2D" || facts_of(in.x).low < 0);
  const Tensor x = is_at_risk ? Op("MUL", {in.x, cast(1, DType::Float32)}).like(in.x) : in.x;
  return sliding(Op(builtin, {x}), in.mode, windows)
      .with("filter_height", windows[0].kernel)
      .with("filter_width", windows[1].kernel)
      .moving()
      .result();
}

/// The pools make numbers of NaNs. After a layer the call fails on one; elsewhere a second pool
/// finds them, which would double the time of a network's pools.
Tensor with_nans(Tensor y, Tensor x, const Windows& windows) {
  if (!is_floating(x.dtype()) || !facts_of(x).may_be_nan) return y;
  if (const Facts facts = facts_of(x); facts.is_rounded && !facts.may_be_huge) {
    const Tensor means = Op(x.numel().is_static() ? "MEAN" : "SUM", {x}, {vector_of({1, 2})})
                             .shaped({x.size(0), x.size(3)});
    check(!has_nan(means), "the operand of a pool has no NaN");
    return y;
  }
  const Tensor marks = cast(isnan(x), DType::Float32);
  return where(pool("MAX_POOL_2D", padded(marks, windows, 0), windows) > 0, NAN, y);
}

/// What no element of an ordinary call is below. The GPU pads only with a finite number.
double least_float(Tensor x) {
  if (facts_of(x).may_be_huge) return -INFINITY;
  return -float_limits(is_for_device() ? DType::Float16 : DType::Float32).largest;
}

/// The floats or the codes that a call takes. Refuses if a clamp is fused into it.
Tensor image_of(const FusedCall& call) {
  require(!call.is_clamped(), "it has a clamp");
  return operand_of(call, call.input());
}

/// Each window's sum over `count`, in the quantisation of the result: an average pool has only that
/// of its operand.
Tensor mean_by_convolving(const FusedCall& call, const Windows& windows, Dim count) {
  const Dim channels = result_types()[0].shape[3];
  const Ints sizes = fixed({channels, 1, windows[0].kernel, windows[1].kernel}, "the window");
  const Tensor ones = constant(Ints(sizes[0] * sizes[2] * sizes[3], 1), sizes, DType::Int8);
  const Quantizer share{1 / static_cast<double>(fixed(count, "the window"))};
  const calls::AveragePool given{call.args};
  FusedCall layer = call;
  layer.args = {call.input(),
                inlined(kDequantize, share.on(ones)),
                {},
                given.stride,
                given.padding,
                Ints{1, 1},
                false,
                Ints{0, 0},
                channels};
  return convolution(layer);
}

Tensor resized_by(std::string_view builtin, const FusedCall& call, const Arg& scales,
                  bool aligns_corners, bool has_half_pixels) {
  const Tensor x = image_of(call);
  const Shape shape = result_types()[0].shape;
  for (size_t i = 0; i < scales.items().size(); ++i) {
    const double scale = scales.items()[i].real();
    const Dim from = x.shape()[1 + i];
    const bool is_whole = scale == std::floor(scale);
    require(is_whole || static_cast<double>(fixed(from, "the image")) * scale ==
                            static_cast<double>(fixed(shape[1 + i], "the image")),
            "its scale factor is not the ratio of its sizes");
  }
  const Tensor y = Op(builtin, {x}, {vector_of({shape[1], shape[2]})})
                       .with("align_corners", aligns_corners)
                       .with("half_pixel_centers", has_half_pixels)
                       .since(has_half_pixels ? 3 : 1)
                       .moving()
                       .result();
  return call.quantizer ? requantized(y, *call.quantizer) : y;
}

}  // namespace

Op sliding(Op op, int padding, const Windows& windows) {
  return op.with("padding", padding)
      .with("stride_h", windows[0].stride)
      .with("stride_w", windows[1].stride);
}

Padded padded(Tensor x, const Windows& windows, Scalar filler, bool may_be_same) {
  Shape amounts{0, 0};
  bool is_same = may_be_same;
  for (const int64_t axis : {2, 1}) {
    const Window& window = windows[axis - 1];
    const Dim size = x.size(axis);
    const Dim count = window.count(size);
    const Dim reached = (count - 1) * window.stride + window.extent() - window.padding - size;
    amounts.insert(amounts.end(), {window.padding, reached.is_static() ? max(reached, 0)
                                                                       : window.end_padding(size)});
    is_same = is_same && is_same_padding(window, size, window.padding, count);
  }
  if (margins_of(x, amounts).empty()) return {x};
  if (is_same) return {x, Padded::kSame};
  return {call("aten::constant_pad_nd", {x, amounts, filler})};
}

Tensor max_pool(const FusedCall& call) {
  require(!call.quantizer, "it is quantised");
  const Tensor x = image_of(call);
  const calls::MaxPool given{call.args};
  const Windows windows =
      windows_of(2, given.kernel, given.stride, given.padding, given.dilation, given.ceil_mode);
  require(product(each(windows, &Window::dilation)).is(1), "it is dilated");
  const Scalar lowest = !is_floating(x.dtype()) ? Scalar(integer_min(x.dtype()))
                        : facts_of(x).low >= 0  ? Scalar(0)
                                                : Scalar(least_float(x));
  return with_nans(pool("MAX_POOL_2D", padded(x, windows, lowest), windows), x, windows);
}

Tensor average_pool(const FusedCall& call) {
  const Tensor x = image_of(call);
  const calls::AveragePool given{call.args};
  const Windows windows =
      windows_of(2, given.kernel, given.stride, given.padding, {1}, given.ceil_mode);
  const bool counts_padding = given.counts_padding;
  const Arg& divisor = given.divisor;
  const Dim area = windows[0].kernel * windows[1].kernel;
  const auto is_whole = [&](int64_t i) {
    return windows[i].end_padding(x.size(1 + i)).is(windows[i].padding) &&
           (counts_padding || windows[i].padding.is(0));
  };
  const bool has_whole_windows = is_whole(0) && is_whole(1);
  const Padded in =
      padded(x, windows, quantization_of(x).zero, !counts_padding && divisor.is_none());
  const bool is_plain = divisor.is_none() && (has_whole_windows || in.mode == Padded::kSame);
  if (call.quantizer) {
    if (is_plain && quantization_for(*call.quantizer) == quantization_of(x))
      return requantized(pool("AVERAGE_POOL_2D", in, windows), *call.quantizer);
    require(has_whole_windows, "its windows differ in size");
    if (is_plain && in.x.is(x) && (x.size(1) * x.size(2)).is(area)) return mean_over(call, {1, 2});
    return mean_by_convolving(call, windows, divisor.is_none() ? area : divisor.dim());
  }
  require(!needs_exact_result(x),
          "its result is compared or rounded, and the kernel's is not exact");
  const Tensor y = with_nans(pool("AVERAGE_POOL_2D", in, windows), x, windows);
  if (is_plain) return y;
  if (!divisor.is_none()) return y * (Tensor(area) / Tensor(divisor.dim()));
  const Tensor counts = window_sizes(permute(x, to_channels_first(4)), windows, counts_padding);
  return y * (area / cast(reshape(counts, {y.size(1), y.size(2), 1}), y.dtype()));
}

Tensor resize_bilinear(const FusedCall& call) {
  const calls::BilinearResize given{call.args};
  const bool aligns_corners = given.aligns_corners;
  require(!call.quantizer ||
              quantization_for(*call.quantizer).scale >= quantization_of(image_of(call)).scale,
          "its result has finer steps than its operand");
  for (const size_t axis : {1, 2}) {
    // The integer kernel steps through the image in 1024ths of a pixel, and its errors add up.
    const Dim from = image_of(call).shape()[axis] - (aligns_corners ? 1 : 0);
    const Dim to = result_types()[0].shape[axis] - (aligns_corners ? 1 : 0);
    require(
        !call.quantizer || to.is(0) || (from * 512 % to).is(0) ||
            std::ranges::any_of(std::array{2, 4, 8, 16}, [&](int n) { return to.is(from * n); }),
        "its step is no multiple of 1/512");
  }
  return resized_by("RESIZE_BILINEAR", call, aligns_corners ? Arg() : given.scales, aligns_corners,
                    !aligns_corners);
}

/// For other factors, the kernel rounds its positions otherwise than PyTorch.
Tensor resize_nearest(const FusedCall& call) {
  const Shape from = image_of(call).shape();
  const Shape to = result_types()[0].shape;
  for (const size_t axis : {1, 2}) {
    require(std::ranges::any_of(std::array{1, 2, 4, 8, 16, 32},
                                [&](int factor) { return to[axis].is(from[axis] * factor); }),
            "it does not enlarge by a power of 2");
  }
  return resized_by("RESIZE_NEAREST_NEIGHBOR", call, calls::NearestResize{call.args}.scales, false,
                    false);
}

}  // namespace pt2c::litert
