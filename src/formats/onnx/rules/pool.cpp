#include "ops/vision/pool.h"

#include <algorithm>

#include "base/text.h"
#include "formats/onnx/op.h"
#include "formats/onnx/rules/quantized.h"
#include "ir/builder.h"
#include "ir/facts.h"
#include "lowering/nan_checks.h"
#include "ops/core/check.h"
#include "ops/reduce/long_sums.h"
#include "schema/operator.h"

namespace pt2c::onnx {
namespace {

using Sizes = const Shape&;

/// `ceil_mode` is spelled as padding, because opsets disagree on where its last window may start.
Tensor pool(std::string_view type, Tensor x, const Windows& windows, bool counts_padding = false) {
  if (x.rank() == std::ssize(windows) + 1)
    return squeeze(pool(type, unsqueeze(x, 0), windows, counts_padding), 0);
  Shape pads = each(windows, &Window::padding);
  int64_t axis = 2;
  for (const Window& window : windows) {
    pads.push_back(window.end_padding(x.size(axis++)));
    require(surely(pads.back() < window.kernel),
            "ONNX Runtime takes no padding as wide as the kernel");
  }
  Op op(type, {x});
  op.with("kernel_shape", each(windows, &Window::kernel));
  op.with("strides", each(windows, &Window::stride)).with("pads", pads);
  if (const Shape dilations = each(windows, &Window::dilation); !product(dilations).is(1))
    op.with("dilations", dilations);
  if (counts_padding) op.with("count_include_pad", 1);
  return op.shaped(slid_shape(x, windows));
}

/// Whether a layer has computed `x`, so that no ordinary call has a mask's -inf there.
bool is_feature_map(Tensor x) {
  const Facts facts = facts_of(x);
  const Node* node = Builder::current().graph().producer_of(x.id());
  // ONNX Runtime merges a Pad into a MaxPool that alone reads it, and so loses its zeros.
  const bool is_padded = node != nullptr && node->op->base_name() == "onnx::Pad";
  return !facts.may_be_huge && (facts.is_rounded || quantized_form(x)) && !is_padded &&
         x.rank() > 2;
}

/// The means are taken in the blocked layout. Adding infinity makes a NaN of -inf.
void check_feature_map(Tensor x) {
  if (quantized_form(x) || x.numel().is(0)) return;
  const Shape shape = with_last_sizes(x, Shape(x.shape().size() - 2, 1));
  const Tensor means = Op("GlobalAveragePool", {x}).shaped(shape);
  check(!has_nan(means + INFINITY), "the operand of a max pool has no NaN and no -inf");
}

/// Whether a second pool, which keeps each NaN in its place, costs no more than a check that passes
/// over the outputs.
bool is_cheap_to_repair(Tensor x, const Windows& windows) {
  constexpr int64_t kMostElements = 4096;
  return can_carry_checks() && has_checks() && !quantized_form(x) &&
         surely(x.numel() > 0 && x.numel() <= kMostElements) &&
         product(each(windows, &Window::dilation)).is(1);
}

/// ONNX Runtime's MaxPool may skip a NaN, and may give the lowest finite number for -inf. A second
/// pool finds those windows. A feature map is checked instead: the repair would take it out of the
/// blocked layout that makes convolutions fast.
Tensor largest(Tensor x, const Windows& windows) {
  const Tensor y = pool("MaxPool", x, windows);
  if (!is_floating(x.dtype())) return y;
  // Doubling makes -inf of the lowest number.
  if (is_feature_map(x) && is_cheap_to_repair(x, windows))
    return (y + y) * 0.5 - pool("AveragePool", clamp_between(x, -1, 0) * -0.0, windows);
  if (is_feature_map(x)) {
    check_feature_map(x);
    return y;
  }
  const Tensor marks = cast(isnan(x), DType::Float32) - cast(x == -INFINITY, DType::Float32);
  const Tensor mark = pool("MaxPool", marks, windows);
  return where(mark > 0, NAN, where(mark < 0, -INFINITY, y));
}

template <size_t kRank>
Tensor max_pool(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                bool ceil_mode) {
  return largest(x, windows_of(kRank, kernel, stride, padding, dilation, ceil_mode));
}

/// MaxPool's own indices treat NaN otherwise. These cost nothing unless they are used.
template <size_t kRank>
Tensors max_pool_with_indices(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                              bool ceil_mode) {
  const Windows windows = windows_of(kRank, kernel, stride, padding, dilation, ceil_mode);
  return {largest(x, windows), max_of_windows(x, windows)[1]};
}

template <size_t kRank>
Tensor avg_pool(Tensor x, Sizes kernel, Sizes stride, Sizes padding, bool ceil_mode,
                bool counts_padding, std::optional<int64_t> divisor) {
  const Windows windows = windows_of(kRank, kernel, stride, padding, {1}, ceil_mode);
  bool is_padded = false;
  bool overhangs = false;
  int64_t axis = -std::ssize(windows);
  for (const Window& window : windows) {
    is_padded = is_padded || !window.padding.is(0);
    overhangs = overhangs || !window.end_padding(x.size(axis)).is(window.padding);
    ++axis;
  }
  counts_padding = counts_padding && is_padded;
  // ONNX Runtime 1.20 merges a Pad into the pool, which then does not count its zeros.
  const Node* source = Builder::current().graph().producer_of(x.id());
  if (source != nullptr && source->op->base_name() == "onnx::Pad") x = Op("Neg", {-x}).like(x);
  if (!divisor && !(counts_padding && overhangs))
    return pool("AveragePool", x, windows, counts_padding);
  const Tensor wanted = divisor ? Tensor(*divisor) : window_sizes(x, windows, true);
  const Tensor factor = Tensor(product(each(windows, &Window::kernel))) / wanted;
  return cast(pool("AveragePool", cast(x, DType::Float32), windows, true) * factor, x.dtype());
}

/// Unlike ReduceMean, this runs in the blocked layout of ONNX Runtime's convolutions.
template <size_t kRank>
MaybeTensor global_avg_pool(Tensor x, Sizes output_size) {
  if (x.shape().size() != kRank + 2 || !product(output_size).is(1) || x.numel().is(0)) return {};
  if (needs_exact_result(x)) return {};
  const Ints axes = axis_range(2, x.rank());
  // In that layout, it has no lanes along these axes.
  if (is_long_sum(x, axes, kLongestRun / 8)) {
    const Shape sizes = last_sizes(x, kRank);
    const auto is_short = [](Dim size) { return size.is_static() && surely(size <= kLongestRun); };
    if (kRank != 2 || !std::ranges::all_of(sizes, is_short) || quantized_form(x)) return {};
    x = pool("AveragePool", x, windows_of(kRank, {sizes[0], 1}, {1}, {0}, {1}, false));
  }
  return Op("GlobalAveragePool", {x}).shaped(with_last_sizes(x, Shape(kRank, 1)));
}

/// ONNX Runtime has an integer kernel for this, and none for ReduceMean.
MaybeTensor mean_of_codes(Tensor x, const Ints& axes, bool keeps_axes) {
  if (x.rank() != 4 || axes != Ints{2, 3} || !quantized_form(x) ||
      may_be_zero(x.numel() / x.size(0)))
    return {};
  const Tensor y = Op("GlobalAveragePool", {x}).shaped(with_last_sizes(x, {1, 1}));
  return keeps_axes ? y : flatten(y, 1);
}

}  // namespace

void add_pool_rules(RuleSet& rules) {
  rules.add("aten::mean.dim", mean_of_codes).only({DType::Float32});
  constexpr DTypeSet kMaxPooled = kFloats | DTypeSet{DType::UInt8, DType::Int8};
  rules.add("aten::max_pool1d", max_pool<1>).only(kMaxPooled);
  rules.add("aten::max_pool2d", max_pool<2>).only(kMaxPooled);
  rules.add("aten::max_pool3d", max_pool<3>).only(kMaxPooled);
  rules.add("aten::max_pool2d_with_indices", max_pool_with_indices<2>).only(kMaxPooled);
  rules.add("aten::max_pool3d_with_indices", max_pool_with_indices<3>).only(kMaxPooled);
  rules.add("aten::avg_pool1d", avg_pool<1>).only(kFloatsUpTo32);
  rules.add("aten::avg_pool2d", avg_pool<2>).only(kFloatsUpTo32);
  rules.add("aten::avg_pool3d", avg_pool<3>).only(kFloatsUpTo32);
  rules.add("aten::adaptive_avg_pool1d", global_avg_pool<1>).only(kFloatsUpTo32);
  rules.add("aten::adaptive_avg_pool2d", global_avg_pool<2>).only(kFloatsUpTo32);
  rules.add("aten::adaptive_avg_pool3d", global_avg_pool<3>).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
